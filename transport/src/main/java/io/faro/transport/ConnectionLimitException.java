package io.faro.transport;

import java.io.IOException;

/** One end has as many connections as its budget allows. Nothing is broken, and room may come. */
public final class ConnectionLimitException extends IOException {
  private static final long serialVersionUID = 1;

  public ConnectionLimitException(String what) {
    super(what);
  }

  /** For the connecting side, when the listener has refused it. */
  public static ConnectionLimitException ofPeer() {
    return new ConnectionLimitException(
        "The peer has no room in its budget for another connection");
  }
}
