package io.faro.spark.runtime;

import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Receiver;
import io.faro.transport.Transport;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets several users share an executor's transports. A connection belongs to the default user,
 * which is the shuffle, unless its first message names a {@link SharedTransportView}. Thread-safe;
 * it runs on the transports' threads.
 */
public final class ConnectionRouter {
  /** No message of the default user starts with a zero byte. */
  private static final byte SHARE_MARK = 0;

  private final Map<String, Receiver> shares = new ConcurrentHashMap<>();
  private final Map<Connection, Receiver> routes = new ConcurrentHashMap<>();
  private final Map<String, Receiver> defaults = new ConcurrentHashMap<>();

  ConnectionRouter() {}

  /** Opens a transport whose messages come here. */
  public Transport attach(Transport.Opener opener) throws IOException {
    TransportReceiver receiver = new TransportReceiver();
    Transport transport = opener.open(receiver);
    receiver.transportName = transport.name();
    return transport;
  }

  void setDefault(Transport transport, Receiver receiver) {
    defaults.put(transport.name(), receiver);
  }

  void addShare(String name, Receiver receiver) {
    shares.put(name, receiver);
  }

  /** Also closes the share's connections. */
  void removeShare(String name) {
    Receiver receiver = shares.remove(name);
    routes.forEach(
        (connection, route) -> {
          if (route == receiver) {
            connection.close();
          }
        });
  }

  /**
   * Gives a new outbound connection to the share {@code own} here, and to {@code theirs} at its
   * other end.
   */
  CompletableFuture<Void> claim(
      Connection connection, String own, String theirs, Deadline deadline) {
    route(connection, own);
    byte[] name = theirs.getBytes(StandardCharsets.UTF_8);
    return connection.send(
        ByteBuffer.allocate(1 + name.length).put(SHARE_MARK).put(name).array(), deadline);
  }

  private void route(Connection connection, String share) {
    Receiver receiver = shares.get(share);
    if (receiver != null) {
      routes.put(connection, receiver);
    }
    // The share or the connection may have closed meanwhile, and then nobody else would clean up.
    if (receiver == null || !shares.containsKey(share) || !connection.isOpen()) {
      connection.close();
      routes.remove(connection);
    }
  }

  private final class TransportReceiver implements Receiver {
    /** No peer has the transport's address before this is set. */
    volatile String transportName = "";

    @Override
    public void onMessage(Connection connection, byte[] message) {
      Receiver receiver = routes.get(connection);
      if (receiver == null && message.length > 0 && message[0] == SHARE_MARK) {
        route(connection, new String(message, 1, message.length - 1, StandardCharsets.UTF_8));
        return;
      }
      receiver = receiver != null ? receiver : defaults.get(transportName);
      if (receiver == null) {
        connection.close();
      } else {
        receiver.onMessage(connection, message);
      }
    }

    @Override
    public void onClosed(Connection connection, IOException cause) {
      Receiver receiver = routes.remove(connection);
      receiver = receiver != null ? receiver : defaults.get(transportName);
      if (receiver != null) {
        receiver.onClosed(connection, cause);
      }
    }
  }
}
