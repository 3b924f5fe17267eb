package io.faro.shuffle.files;

import java.io.IOException;

/**
 * A map output's files exist, but are cut short or contradict each other. Only running the map
 * again helps. Spark's own reader must not get such a block: it can take a short file for a short
 * block.
 */
public final class DamagedOutputException extends IOException {
  private static final long serialVersionUID = 1;

  public DamagedOutputException(String what) {
    super(what);
  }
}
