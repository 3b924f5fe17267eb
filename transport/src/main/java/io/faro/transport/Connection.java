package io.faro.transport;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * A reliable, ordered link between two transports. Either side may use it, from any thread.
 *
 * <p>Every future completes, at the latest soon after its deadline. Once it has, successfully or
 * not, the transport no longer touches the operation's local memory. Any failure, a missed deadline
 * included, closes the connection and fails all else that is pending on it. A missed deadline shows
 * as a {@link DeadlineException}. Futures may complete on a transport thread, which must not block.
 */
public interface Connection extends AutoCloseable {
  /** The most that implementations carry, which leaves room for a message's seal. */
  int MAX_FRAME_BYTES = 4096;

  int MAX_MESSAGE_BYTES = MAX_FRAME_BYTES - Sealer.TAG_BYTES;

  /**
   * Copies from the peer's regions into the batch's local region, without the peer's CPU. That
   * region must not be one that peers may read.
   */
  CompletableFuture<Void> read(Batch batch, Deadline deadline);

  /**
   * Copies into the peer's regions. The peer is not told, and may see the bytes land in any order.
   * All have landed when the future completes.
   */
  CompletableFuture<Void> write(Batch batch, Deadline deadline);

  /** Sends 1 to {@link #MAX_MESSAGE_BYTES} bytes. The array now belongs to the connection. */
  CompletableFuture<Void> send(byte[] message, Deadline deadline);

  /** Present if its transport is sealed. */
  default Optional<ConnectionKeys> keys() {
    return Optional.empty();
  }

  boolean isOpen();

  @Override
  void close();

  /** For implementations: refuses a message of a size that they do not carry. */
  static void checkMessage(byte[] message, int mostBytes) {
    if (message.length == 0 || message.length > mostBytes) {
      throw new IllegalArgumentException(
          "A message has 1 to " + mostBytes + " bytes, not " + message.length);
    }
  }
}
