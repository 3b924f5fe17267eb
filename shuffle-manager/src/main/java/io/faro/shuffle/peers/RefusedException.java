package io.faro.shuffle.peers;

import java.io.IOException;

/** An owner is alive, and says that it cannot serve a request. */
public final class RefusedException extends IOException {
  private static final long serialVersionUID = 1;

  private final boolean badOutput;

  public RefusedException(String reason, boolean badOutput) {
    super("The owner refused: " + reason);
    this.badOutput = badOutput;
  }

  /** Whether the output's files are at fault, not the owner. */
  public boolean badOutput() {
    return badOutput;
  }
}
