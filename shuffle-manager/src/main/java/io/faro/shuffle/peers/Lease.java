package io.faro.shuffle.peers;

import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.protocol.Message;
import io.faro.shuffle.protocol.OutputDescriptor;
import io.faro.transport.Deadline;
import io.netty.util.collection.LongObjectHashMap;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The descriptors of one shuffle at one owner, and the owner's promise to keep those regions for a
 * short while. All of an executor's tasks share it. Thread-safe.
 *
 * <p>A lease only saves failed READs: stamps and checksums are what keeps stale bytes out. So when
 * an owner is too silent to renew it, as a paused one is, READs go on without.
 */
public final class Lease {
  /** The descriptors of some map outputs at one moment; null where an output is not registered. */
  @SuppressWarnings("ArrayRecordComponent")
  public record View(
      Lease lease, long generation, OutputDescriptor.@Nullable Registered[] registered) {
    public PeerConnection connection() {
      return lease.connection;
    }

    /** Whether READs may be posted now. If the lease is half over, this also starts to renew it. */
    public boolean isCurrent(Counters counters) {
      return connection().isUsable() && lease.holds(generation, counters);
    }
  }

  private static final long SILENCE_MS = 1000;
  private static final long[] NO_MAPS = {};

  private final PeerConnection connection;
  private final int shuffleId;
  private final LongObjectHashMap<OutputDescriptor> descriptors = new LongObjectHashMap<>();
  private long generation;
  private boolean held;
  private Deadline renewAt = Deadline.afterMs(0);
  private Deadline endsAt = renewAt;
  private Deadline askAgainAt = renewAt;
  private CompletableFuture<Void> renewal = CompletableFuture.completedFuture(null);
  private long lastUsedNanos = System.nanoTime();

  Lease(PeerConnection connection, int shuffleId) {
    this.connection = connection;
    this.shuffleId = shuffleId;
  }

  /** Asks the owner only for what is not cached, in requests that are all in flight at once. */
  CompletableFuture<View> view(long[] mapIds, int count, Counters counters) {
    long asked;
    long[] missing;
    synchronized (this) {
      lastUsedNanos = System.nanoTime();
      asked = generation;
      missing = missing(mapIds, count);
      if (missing.length == 0 && !endsAt.hasPassed()) {
        return CompletableFuture.completedFuture(snapshot(mapIds, count));
      }
    }
    return (missing.length == 0 ? renew(counters) : ask(missing, counters))
        .thenCompose(
            ignored -> {
              synchronized (this) {
                if (generation == asked || asked == 0) {
                  return CompletableFuture.completedFuture(null);
                }
              }
              // The owner has withdrawn what was cached.
              return ask(missing(mapIds, count), counters);
            })
        .thenApply(ignored -> snapshot(mapIds, count));
  }

  private synchronized long[] missing(long[] mapIds, int count) {
    boolean askAgain = askAgainAt.hasPassed();
    long[] missing = NO_MAPS;
    int found = 0;
    for (int i = 0; i < count; i++) {
      OutputDescriptor known = descriptors.get(mapIds[i]);
      boolean repeats = i > 0 && mapIds[i] == mapIds[i - 1];
      if (!repeats
          && (known == null
              || known == OutputDescriptor.Unregistered.NOT_YET
              || (askAgain && known == OutputDescriptor.Unregistered.NO_ROOM))) {
        missing = found == 0 ? new long[count] : missing;
        missing[found++] = mapIds[i];
      }
    }
    return Arrays.copyOf(missing, found);
  }

  private CompletableFuture<Void> ask(long[] mapIds, Counters counters) {
    int most = Message.Lookup.MAX_MAPS;
    CompletableFuture<?>[] replies =
        new CompletableFuture<?>[Math.max(1, (mapIds.length + most - 1) / most)];
    for (int i = 0; i < replies.length; i++) {
      long[] part = Arrays.copyOfRange(mapIds, i * most, Math.min(mapIds.length, (i + 1) * most));
      replies[i] =
          connection.lookUp(shuffleId, part, counters).thenAccept(found -> record(part, found));
    }
    return CompletableFuture.allOf(replies);
  }

  /** Ends with the owner's answer, or once the owner counts as silent. */
  private CompletableFuture<Void> renew(Counters counters) {
    CompletableFuture<Void> settled = new CompletableFuture<>();
    synchronized (this) {
      // A paused owner has room for only a few messages.
      if (!renewal.isDone() || connection.isOwnerSilent()) {
        return renewal;
      }
      renewal = settled;
    }
    CompletableFuture<Void> answered =
        connection.renew(shuffleId, counters).thenAccept(found -> record(NO_MAPS, found));
    var unused =
        answered
            .copy()
            .completeOnTimeout(null, SILENCE_MS, TimeUnit.MILLISECONDS)
            .whenComplete(
                (ignored, failure) -> {
                  connection.noteOverdue(answered);
                  if (failure == null) {
                    settled.complete(null);
                  } else {
                    settled.completeExceptionally(failure);
                  }
                });
    return settled;
  }

  private synchronized void record(long[] mapIds, Message.Found found) {
    if (found.descriptors().size() != mapIds.length) {
      throw new CompletionException(new IOException("The owner's reply does not fit the look-up"));
    }
    if (found.generation() != generation) {
      descriptors.clear();
      generation = found.generation();
    }
    for (int i = 0; i < mapIds.length; i++) {
      descriptors.put(mapIds[i], found.descriptors().get(i));
    }
    held = true;
    renewAt = Deadline.afterMs(found.leaseMs() / 2);
    endsAt = Deadline.afterMs(found.leaseMs());
    if (mapIds.length > 0) {
      askAgainAt = endsAt;
    }
  }

  private synchronized View snapshot(long[] mapIds, int count) {
    OutputDescriptor.@Nullable Registered[] registered = new OutputDescriptor.Registered[count];
    for (int i = 0; i < count; i++) {
      if (descriptors.get(mapIds[i]) instanceof OutputDescriptor.Registered found) {
        registered[i] = found;
      }
    }
    return new View(this, generation, registered);
  }

  private boolean holds(long viewed, Counters counters) {
    synchronized (this) {
      if (viewed != generation) {
        return false;
      } else if (endsAt.hasPassed()) {
        return connection.isOwnerSilent();
      } else if (!renewAt.hasPassed()) {
        return true;
      }
      renewAt = endsAt;
    }
    var unused = renew(counters); // If it fails, the lease lapses.
    return true;
  }

  /** Ends a running lease whose shuffle no task reads, and says whether it did. */
  synchronized boolean giveBackUnless(IntPredicate isBeingRead) {
    if (!held || isBeingRead.test(shuffleId)) {
      return false;
    }
    held = false;
    endsAt = Deadline.afterMs(0);
    return true;
  }

  synchronized int size() {
    return descriptors.size();
  }

  synchronized boolean unusedFor(long ms) {
    return System.nanoTime() - lastUsedNanos > TimeUnit.MILLISECONDS.toNanos(ms);
  }
}
