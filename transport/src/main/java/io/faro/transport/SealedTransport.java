package io.faro.transport;

import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Seals every message of another transport. A READ or WRITE moves memory as it is, so its users
 * seal that themselves, with {@link #sealer} or {@link Connection#keys}.
 */
public final class SealedTransport extends ForwardingTransport {
  private static final long GREETING_MS = 10_000;

  private final Secret secret;
  private final Receiver receiver;
  private final byte[] salt = Secret.nonce();
  private final Sealer sealer;
  private final Map<Connection, SealedConnection> connections = new ConcurrentHashMap<>();
  private final Transport plain;

  public SealedTransport(Opener opener, Secret secret, Receiver receiver) throws IOException {
    this.secret = secret;
    this.receiver = receiver;
    sealer = new Sealer(ConnectionKeys.ofTransport(secret, salt));
    plain =
        opener.open(
            new Receiver() {
              @Override
              public void onMessage(Connection connection, byte[] message) {
                sealed(connection).onMessage(message, Deadline.afterMs(GREETING_MS));
              }

              @Override
              public void onClosed(Connection connection, IOException cause) {
                forget(connection, cause);
              }
            });
  }

  private SealedConnection sealed(Connection connection) {
    SealedConnection sealed =
        connections.computeIfAbsent(
            connection, unused -> new SealedConnection(connection, secret, salt, receiver));
    if (!connection.isOpen()) {
      forget(connection, new IOException("The connection was closed"));
    }
    return sealed;
  }

  private void forget(Connection connection, IOException cause) {
    SealedConnection sealed = connections.remove(connection);
    if (sealed != null) {
      sealed.onClosed(cause);
    }
  }

  @Override
  public CompletableFuture<Connection> connect(String address, Deadline deadline) {
    CompletableFuture<Connection> result = new CompletableFuture<>();
    var unused =
        plain
            .connect(address, deadline)
            .thenCompose(connection -> greet(sealed(connection), deadline))
            .whenComplete((opened, failure) -> Futures.settle(result, opened, failure));
    return result;
  }

  private static CompletableFuture<Connection> greet(
      SealedConnection connection, Deadline deadline) {
    connection.greet(deadline);
    return connection
        .opened
        .orTimeout(deadline.remainingMs(), TimeUnit.MILLISECONDS)
        .exceptionallyCompose(
            failure -> {
              connection.close();
              return CompletableFuture.failedFuture(
                  failure instanceof TimeoutException
                      ? new DeadlineException("Connecting")
                      : failure);
            });
  }

  @Override
  public Optional<Sealer> sealer() {
    return Optional.of(sealer);
  }

  @Override
  protected Transport delegate() {
    return plain;
  }
}
