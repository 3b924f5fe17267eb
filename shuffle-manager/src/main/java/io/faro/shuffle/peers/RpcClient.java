package io.faro.shuffle.peers;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.protocol.Message;
import io.faro.shuffle.protocol.MessageCodec;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;

/** This executor's calls to owners, each of which waits for its reply. Thread-safe. */
public final class RpcClient {
  private record Call(Connection connection, CompletableFuture<Message.Reply> reply) {}

  private final long timeoutMs;
  private final AtomicLong lastCallId = new AtomicLong();
  private final Map<Long, Call> calls = new ConcurrentHashMap<>();

  public RpcClient(long timeoutMs) {
    this.timeoutMs = timeoutMs;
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
    counters.add(
        Counter.WORK_REQUESTS, request instanceof Message.Ring ring ? 2 + ring.packs().size() : 2);
    var unused =
        connection
            .send(MessageCodec.encode(callId, request), Deadline.afterMs(timeoutMs))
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

  /** A reply that is late, or that comes over another connection, is dropped. */
  void onReply(Connection connection, long callId, Message.Reply reply) {
    Call call = calls.get(callId);
    if (call != null && call.connection() == connection) {
      call.reply().complete(reply);
    }
  }

  void onClosed(Connection connection, IOException cause) {
    for (Call call : calls.values()) {
      if (call.connection() == connection) {
        call.reply().completeExceptionally(cause);
      }
    }
  }
}
