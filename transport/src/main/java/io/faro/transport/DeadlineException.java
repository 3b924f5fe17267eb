package io.faro.transport;

import java.io.IOException;

/** An operation did not finish by its deadline. */
public final class DeadlineException extends IOException {
  private static final long serialVersionUID = 1;

  public DeadlineException(String what) {
    super(what + " did not finish by its deadline");
  }
}
