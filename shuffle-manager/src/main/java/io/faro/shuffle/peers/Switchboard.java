package io.faro.shuffle.peers;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.wire.Message;
import io.faro.shuffle.wire.Wire;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import io.faro.transport.Receiver;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Pairs replies with this executor's calls, and passes peers' requests to its service. */
public final class Switchboard {
  private static final Logger LOG = LoggerFactory.getLogger(Switchboard.class);

  /** Answers requests. It is called on a transport thread and must not block. */
  public interface Service {
    void serve(
        Transport transport,
        Connection connection,
        Message.Request request,
        Consumer<Message.Reply> reply);
  }

  private record Call(Connection connection, CompletableFuture<Message.Reply> reply) {}

  private final long timeoutMs;
  private final AtomicLong lastCallId = new AtomicLong();
  private final Map<Long, Call> calls = new ConcurrentHashMap<>();
  private final Map<Connection, Link> links = new ConcurrentHashMap<>();
  private final ConnectionEvictor evictor;
  private volatile @Nullable Service service;

  public Switchboard(long timeoutMs) {
    this.timeoutMs = timeoutMs;
    evictor = new ConnectionEvictor(timeoutMs / 2);
  }

  /** Asks the least recently used connection to give way to a new one. */
  public void makeRoom() {
    evictor.evictOne();
  }

  /** From now on, the link hears when either end needs its place. */
  void noteUse(Link link) {
    Connection connection = link.connection();
    links.put(connection, link);
    evictor.noteUse(connection, link::giveWay);
    if (!connection.isOpen()) {
      links.remove(connection);
    }
  }

  private void send(Connection connection, long callId, Message message) {
    var unused = connection.send(Wire.encode(callId, message), Deadline.afterMs(timeoutMs));
  }

  public void serveWith(Service service) {
    this.service = service;
  }

  /** Opens a transport whose messages come here. */
  public Transport attach(Transport.Opener opener) throws IOException {
    Line line = new Line();
    Transport transport = opener.open(line);
    line.transport = transport;
    return transport;
  }

  /**
   * Fails with a {@link RefusedException} or a {@link DamagedOutputException} if the owner says no.
   * On any other failure the connection is closed first, so over RDMA the owner can no longer
   * write.
   */
  <R extends Message.Reply> CompletableFuture<R> call(
      Connection connection, Message.Request request, Class<R> replyType, Counters counters) {
    return call(connection, request, replyType, counters, timeoutMs);
  }

  /** Waits for as long as the connection lives. Nothing may depend on the reply. */
  <R extends Message.Reply> CompletableFuture<R> callPatiently(
      Connection connection, Message.Request request, Class<R> replyType, Counters counters) {
    return call(connection, request, replyType, counters, TimeUnit.DAYS.toMillis(365));
  }

  private <R extends Message.Reply> CompletableFuture<R> call(
      Connection connection,
      Message.Request request,
      Class<R> replyType,
      Counters counters,
      long waitMs) {
    long callId = lastCallId.incrementAndGet();
    Call call = new Call(connection, new CompletableFuture<>());
    calls.put(callId, call);
    counters.add(Counter.ROUND_TRIPS, 1);
    counters.add(Counter.WORK_REQUESTS, request instanceof Message.Pack ? 3 : 2);
    var unused =
        connection
            .send(Wire.encode(callId, request), Deadline.afterMs(timeoutMs))
            .exceptionally(
                failure -> {
                  call.reply().completeExceptionally(failure);
                  return null;
                });
    return call.reply()
        .orTimeout(waitMs, TimeUnit.MILLISECONDS)
        .handle(
            (reply, failure) -> {
              calls.remove(callId);
              if (replyType.isInstance(reply)) {
                counters.add(Counter.OWNER_CPU_NANOS, reply.cpuNanos());
                return replyType.cast(reply);
              } else if (reply instanceof Message.Refused refused) {
                throw new CompletionException(
                    refused.blame() == Message.Blame.DAMAGED_OUTPUT
                        ? new DamagedOutputException(refused.reason())
                        : new RefusedException(
                            refused.reason(), refused.blame() == Message.Blame.UNREADABLE_OUTPUT));
              }
              connection.close();
              throw new CompletionException(
                  failure instanceof TimeoutException
                      ? new DeadlineException("A request to the owner")
                      : failure != null
                          ? failure
                          : new IOException("The owner's reply is of the wrong kind"));
            });
  }

  private final class Line implements Receiver {
    volatile @Nullable Transport transport;

    @Override
    public void onMessage(Connection connection, byte[] bytes) {
      try {
        Wire.Envelope envelope = Wire.decode(bytes);
        if (envelope.message() instanceof Message.Request request) {
          evictor.noteUse(connection, () -> send(connection, 0, new Message.Close()));
          // No peer has this executor's address before both are set.
          requireNonNull(service)
              .serve(
                  requireNonNull(transport),
                  connection,
                  request,
                  reply -> send(connection, envelope.callId(), reply));
        } else if (envelope.message() instanceof Message.Close) {
          Link link = links.get(connection);
          if (link != null) {
            link.giveWay();
          }
        } else {
          Call call = calls.get(envelope.callId());
          if (call != null && call.connection() == connection) {
            call.reply().complete((Message.Reply) envelope.message());
          }
        }
      } catch (IOException e) {
        LOG.warn("Faro closes a connection", e);
        connection.close();
      }
    }

    @Override
    public void onClosed(Connection connection, IOException cause) {
      links.remove(connection);
      evictor.remove(connection);
      for (Call call : calls.values()) {
        if (call.connection() == connection) {
          call.reply().completeExceptionally(cause);
        }
      }
    }
  }
}
