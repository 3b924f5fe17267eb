package io.faro.transport;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A connection of a {@link SealedTransport}. Its first message each way is a greeting. */
final class SealedConnection implements Connection {
  private static final String MESSAGES = "messages";

  @SuppressWarnings("ArrayRecordComponent") // The array belongs to the connection.
  private record Outgoing(byte[] message, Deadline deadline, CompletableFuture<Void> sent) {}

  /** Only the end that has connected waits for it. */
  final CompletableFuture<Connection> opened = new CompletableFuture<>();

  private final Connection plain;
  private final Secret secret;
  private final byte[] greeting;
  private final Receiver receiver;
  private final AtomicBoolean hasGreeted = new AtomicBoolean();
  private final Queue<Outgoing> outgoing = new ConcurrentLinkedQueue<>();
  private final AtomicInteger unsent = new AtomicInteger();
  private volatile @Nullable ConnectionKeys keys;
  private volatile @Nullable IOException refusal;

  SealedConnection(Connection plain, Secret secret, byte[] salt, Receiver receiver) {
    this.plain = plain;
    this.secret = secret;
    this.receiver = receiver;
    greeting = ConnectionKeys.greeting(salt);
  }

  void greet(Deadline deadline) {
    if (!hasGreeted.getAndSet(true)) {
      var unused = plain.send(greeting.clone(), deadline); // A failure closes the connection.
    }
  }

  void onMessage(byte[] message, Deadline answerBy) {
    ConnectionKeys agreed = keys;
    try {
      if (agreed == null) {
        keys = new ConnectionKeys(secret, greeting, message);
        greet(answerBy);
        opened.complete(this);
      } else if (refusal == null) {
        receiver.onMessage(this, agreed.receiving(MESSAGES).openNext(message));
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(SealedConnection.class)
          .warn("Faro closes a connection: {}", e.getMessage());
      fail(e);
    }
  }

  void fail(IOException cause) {
    refusal = cause;
    plain.close();
  }

  void onClosed(IOException cause) {
    IOException why = Objects.requireNonNullElse(refusal, cause);
    if (!opened.completeExceptionally(why) && !opened.isCompletedExceptionally()) {
      receiver.onClosed(this, why);
    }
  }

  /**
   * Messages must leave in the order of their numbers, and a send must hold no lock if it fails.
   */
  @Override
  public CompletableFuture<Void> send(byte[] message, Deadline deadline) {
    Connection.checkMessage(message, MAX_MESSAGE_BYTES);
    Outgoing own = new Outgoing(message, deadline, new CompletableFuture<>());
    outgoing.add(own);
    if (unsent.getAndIncrement() == 0) {
      do {
        post(outgoing.remove());
      } while (unsent.decrementAndGet() > 0);
    }
    return own.sent();
  }

  @SuppressWarnings("VoidUsed") // Its null is passed on.
  private void post(Outgoing next) {
    try {
      var unused =
          plain
              .send(requireNonNull(keys).sending(MESSAGES).seal(next.message()), next.deadline())
              .whenComplete((sent, failure) -> Futures.settle(next.sent(), sent, failure));
    } catch (IOException e) {
      fail(e);
      next.sent().completeExceptionally(e);
    }
  }

  @Override
  public Optional<ConnectionKeys> keys() {
    return Optional.of(requireNonNull(keys));
  }

  @Override
  public CompletableFuture<Void> read(Batch batch, Deadline deadline) {
    return plain.read(batch, deadline);
  }

  @Override
  public CompletableFuture<Void> write(Batch batch, Deadline deadline) {
    return plain.write(batch, deadline);
  }

  @Override
  public boolean isOpen() {
    return plain.isOpen();
  }

  @Override
  public void close() {
    plain.close();
  }
}
