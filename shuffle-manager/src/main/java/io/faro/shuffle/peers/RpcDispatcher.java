package io.faro.shuffle.peers;

import io.faro.shuffle.protocol.Message;
import io.faro.shuffle.protocol.MessageCodec;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Receiver;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Passes each message of the shuffle to whoever handles it: a request to the owner's service, a
 * reply to the {@link RpcClient}, and a wish for room to the connection that it is about. It runs
 * on the transports' threads.
 */
public final class RpcDispatcher {
  private static final Logger LOG = LoggerFactory.getLogger(RpcDispatcher.class);

  /** Answers requests. It is called on a transport thread and must not block. */
  public interface Service {
    void serve(
        Transport transport,
        Connection connection,
        Message.Request request,
        Consumer<Message.Reply> reply);
  }

  private final RpcClient client;
  private final Service service;
  private final long timeoutMs;
  private final Map<Connection, PeerConnection> outbound = new ConcurrentHashMap<>();
  private final ConnectionEvictor evictor;

  public RpcDispatcher(RpcClient client, Service service, long timeoutMs) {
    this.client = client;
    this.service = service;
    this.timeoutMs = timeoutMs;
    evictor = new ConnectionEvictor(timeoutMs / 2);
  }

  /** Asks the least recently used connection to give way to a new one. */
  public void makeRoom() {
    evictor.evictOne();
  }

  /** From now on, the connection hears when either end needs its place. */
  void noteUse(PeerConnection used) {
    Connection connection = used.connection();
    outbound.put(connection, used);
    evictor.noteUse(connection, used::giveWay);
    if (!connection.isOpen()) {
      outbound.remove(connection);
    }
  }

  public Receiver receiverFor(Transport transport) {
    return new Receiver() {
      @Override
      public void onMessage(Connection connection, byte[] bytes) {
        try {
          dispatch(transport, connection, MessageCodec.decode(bytes));
        } catch (IOException e) {
          LOG.warn("Faro closes a connection", e);
          connection.close();
        }
      }

      @Override
      public void onClosed(Connection connection, IOException cause) {
        outbound.remove(connection);
        evictor.remove(connection);
        client.onClosed(connection, cause);
      }
    };
  }

  private void dispatch(
      Transport transport, Connection connection, MessageCodec.Envelope envelope) {
    if (envelope.message() instanceof Message.Request request) {
      evictor.noteUse(connection, () -> send(connection, 0, new Message.Close()));
      service.serve(
          transport, connection, request, reply -> send(connection, envelope.callId(), reply));
    } else if (envelope.message() instanceof Message.Reply reply) {
      client.onReply(connection, envelope.callId(), reply);
    } else {
      PeerConnection unwanted = outbound.get(connection);
      if (unwanted != null) {
        unwanted.giveWay();
      }
    }
  }

  private void send(Connection connection, long callId, Message message) {
    var unused = connection.send(MessageCodec.encode(callId, message), Deadline.afterMs(timeoutMs));
  }
}
