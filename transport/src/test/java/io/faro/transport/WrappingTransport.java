package io.faro.transport;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** The base of transports that change what a real one's connections do. */
abstract class WrappingTransport extends ForwardingTransport {
  final Transport real;
  private final Map<Connection, Connection> wrappers = new ConcurrentHashMap<>();

  WrappingTransport(Receiver receiver, Opener opener) throws IOException {
    real =
        opener.open(
            new Receiver() {
              @Override
              public void onMessage(Connection connection, byte[] message) {
                receiver.onMessage(wrap(connection), message);
              }

              @Override
              public void onClosed(Connection connection, IOException cause) {
                receiver.onClosed(wrap(connection), cause);
              }
            });
  }

  abstract Connection newWrapper(Connection connection);

  private Connection wrap(Connection connection) {
    return wrappers.computeIfAbsent(connection, this::newWrapper);
  }

  @Override
  protected Transport delegate() {
    return real;
  }

  @Override
  public CompletableFuture<Connection> connect(String address, Deadline deadline) {
    return real.connect(address, deadline).thenApply(this::wrap);
  }
}
