package io.faro.shuffle.serve;

import io.faro.shuffle.protocol.Message;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Answers for a ring once each of its buffers has an outcome. One refusal stands for all.
 * Thread-safe.
 */
final class RingReply {
  private final Consumer<Message.Reply> reply;
  private final long[] textNumbers;
  private int missing;
  private long cpuNanos;
  private Message.@Nullable Refused refusal;

  RingReply(int buffers, Consumer<Message.Reply> reply) {
    this.reply = reply;
    textNumbers = new long[buffers];
    missing = buffers;
  }

  Consumer<Message.Reply> part(int buffer) {
    return outcome -> add(buffer, outcome).ifPresent(reply);
  }

  private synchronized Optional<Message.Reply> add(int buffer, Message.Reply outcome) {
    cpuNanos += outcome.cpuNanos();
    if (outcome instanceof Message.Written written) {
      textNumbers[buffer] = written.textNumbers()[0];
    } else if (refusal == null) {
      refusal = (Message.Refused) outcome;
    }
    return --missing > 0
        ? Optional.empty()
        : Optional.of(refusal != null ? refusal : new Message.Written(cpuNanos, textNumbers));
  }
}
