package io.faro.transport.verbs;

import java.io.IOException;

/** A failure that lies between two ports, so that another pair of them may work. */
public final class RouteException extends IOException {
  private static final long serialVersionUID = 1;

  RouteException(String message) {
    super(message);
  }
}
