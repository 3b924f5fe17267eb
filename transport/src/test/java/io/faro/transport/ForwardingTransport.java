package io.faro.transport;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** The base of transports that change what a real one's connections do. */
abstract class ForwardingTransport implements Transport {
  final Transport real;
  private final Map<Connection, Connection> wrappers = new ConcurrentHashMap<>();

  ForwardingTransport(Receiver receiver, Opener opener) throws IOException {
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
  public String name() {
    return real.name();
  }

  @Override
  public Optional<Sealer> sealer() {
    return real.sealer();
  }

  @Override
  public String address() {
    return real.address();
  }

  @Override
  public boolean reaches(String host, String address) {
    return real.reaches(host, address);
  }

  @Override
  public Region allocate(int sizeBytes, Access access) throws IOException {
    return real.allocate(sizeBytes, access);
  }

  @Override
  public Region register(Path file) throws IOException {
    return real.register(file);
  }

  @Override
  public CompletableFuture<Connection> connect(String address, Deadline deadline) {
    return real.connect(address, deadline).thenApply(this::wrap);
  }

  @Override
  public void close() {
    real.close();
  }
}
