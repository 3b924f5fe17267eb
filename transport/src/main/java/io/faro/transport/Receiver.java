package io.faro.transport;

import java.io.IOException;

/** Hears from all of a transport's connections, mostly on transport threads. It must not block. */
public interface Receiver {
  /** Messages of one connection arrive one at a time and in order. */
  void onMessage(Connection connection, byte[] message);

  /** Called once for each connection that was open. */
  default void onClosed(Connection connection, IOException cause) {}
}
