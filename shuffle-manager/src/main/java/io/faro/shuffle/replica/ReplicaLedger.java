package io.faro.shuffle.replica;

import io.faro.spark.compat.Intercepted;
import io.faro.spark.compat.ScalaCollections;
import io.faro.transport.Deadline;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Function1;
import scala.Tuple2;

/**
 * The driver's record of copies. It stands between the map output tracker and each shuffle's
 * statuses, so a lost output has moved to its copy before the tracker would drop it, and no task
 * finds it missing. Thread-safe.
 */
final class ReplicaLedger {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaLedger.class);

  /** After this long, outputs whose tries have all failed get new ones. */
  private static final long RETRY_MS = 60_000;

  /** Where an output is, and its copy if that could take its place. */
  record Holding(int shuffleId, String ownerId, @Nullable String copyId) {}

  private final MapOutputTrackerMaster tracker;
  private final CopyPlacement placement = new CopyPlacement();
  private final CopyQueue queue = new CopyQueue(placement, this::needsCopyFrom);
  private final Map<Integer, TrackedShuffle> shuffles = new HashMap<>();

  private Deadline retryAt = Deadline.afterMs(RETRY_MS);

  ReplicaLedger(MapOutputTrackerMaster tracker) {
    this.tracker = tracker;
  }

  /**
   * Follows the shuffles that Spark has added and removed, and orders the copies that had to wait.
   */
  synchronized void catchUp() {
    Set<Integer> gone = new HashSet<>(shuffles.keySet());
    for (Tuple2<Object, ShuffleStatus> entry :
        ScalaCollections.list(tracker.shuffleStatuses().iterator())) {
      gone.remove((Integer) entry._1());
      if (!Intercepted.is(entry._2())) {
        follow((Integer) entry._1(), entry._2());
      }
    }
    gone.forEach(shuffles::remove);
    gone.forEach(queue::forgetShuffle);
    if (retryAt.hasPassed()) {
      retryAt = Deadline.afterMs(RETRY_MS);
      shuffles.values().forEach(this::wantCopies);
    }
    placement.forgetOldRefusals();
    queue.orderAll();
  }

  private void follow(int id, ShuffleStatus status) {
    TrackedShuffle shuffle = new TrackedShuffle(id, status);
    ShuffleStatus standIn =
        Intercepted.of(
            ShuffleStatus.class,
            status,
            (method, arguments, original) -> onCall(shuffle, method, arguments, original));
    if (tracker.shuffleStatuses().replace(id, status, standIn)) {
      shuffles.put(id, shuffle);
      // A call that was under way has passed the stand-in by.
      CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS).execute(() -> wantCopies(shuffle));
      wantCopies(shuffle);
    }
  }

  @SuppressWarnings("unchecked") // Spark's filter of addresses.
  private @Nullable Object onCall(
      TrackedShuffle shuffle,
      String method,
      Object[] arguments,
      Supplier<@Nullable Object> original) {
    return switch (method) {
      case "addMapOutput" ->
          add(shuffle, (Integer) arguments[0], (MapStatus) arguments[1], original);
      case "updateMapOutput" -> migrate(shuffle, (Long) arguments[0], original);
      case "removeMapOutput" ->
          removeUnreadable(
              shuffle, (Integer) arguments[0], (BlockManagerId) arguments[1], original);
      case "removeOutputsOnExecutor" ->
          remove(shuffle, at -> at.executorId().equals(arguments[0]), original);
      case "removeOutputsOnHost" -> remove(shuffle, at -> at.host().equals(arguments[0]), original);
      // A rollback's filter matches every address, and so drops the copies too.
      case "removeOutputsByFilter" ->
          remove(
              shuffle,
              at -> (Boolean) ((Function1<BlockManagerId, Object>) arguments[0]).apply(at),
              original);
      default -> original.get();
    };
  }

  private synchronized @Nullable Object add(
      TrackedShuffle shuffle, int mapIndex, MapStatus output, Supplier<@Nullable Object> original) {
    MapStatus superseded = shuffle.outputAt(mapIndex);
    if (superseded != null && shuffle.hasMoved(superseded.mapId())) {
      // Tasks may have read it, and another attempt may have other rows.
      return false; // Newer versions of Spark ask whether the rows have changed.
    } else if (superseded != null) {
      shuffle.copies.remove(superseded.mapId());
    }
    Object result = original.get();
    wantCopy(shuffle, output);
    queue.order(output.location().executorId());
    return result;
  }

  /** Spark would revive an output that it has dropped. */
  private synchronized @Nullable Object migrate(
      TrackedShuffle shuffle, long mapId, Supplier<@Nullable Object> original) {
    if (!shuffle.wasWithdrawn(mapId)) {
      var unused = original.get();
      BlockManagerId location = shuffle.locationOf(mapId);
      if (location != null) {
        shuffle.copies.remove(mapId, location.executorId());
        queue.add(new OutputId(shuffle.id, mapId), location.executorId());
      }
    }
    return null;
  }

  /**
   * If a fetch has failed although there was a copy, the output is damaged. What else came from
   * that executor may be too, so it is all computed again, as in stock Spark.
   */
  private synchronized @Nullable Object removeUnreadable(
      TrackedShuffle shuffle,
      int mapIndex,
      BlockManagerId at,
      Supplier<@Nullable Object> original) {
    MapStatus output = shuffle.outputAt(mapIndex);
    if (output != null
        && output.location().equals(at)
        && shuffle.copies.containsKey(output.mapId())) {
      shuffle.copies.keySet().removeIf(mapId -> at.equals(shuffle.locationOf(mapId)));
    }
    return original.get();
  }

  private synchronized @Nullable Object remove(
      TrackedShuffle shuffle,
      Predicate<BlockManagerId> isLost,
      Supplier<@Nullable Object> original) {
    var unused = move(shuffle, isLost);
    return original.get();
  }

  private boolean move(TrackedShuffle shuffle, Predicate<BlockManagerId> isLost) {
    int moved = shuffle.moveFrom(isLost, placement);
    if (moved > 0) {
      LOG.info("Faro has moved {} outputs of shuffle {} to their copies", moved, shuffle.id);
    }
    wantCopies(shuffle);
    return moved > 0;
  }

  private void moveAllFrom(String executorId) {
    boolean moved = false;
    for (TrackedShuffle shuffle : shuffles.values()) {
      moved |= move(shuffle, at -> at.executorId().equals(executorId));
    }
    if (moved) {
      tracker.incrementEpoch();
    }
  }

  private synchronized void wantCopies(TrackedShuffle shuffle) {
    shuffle.outputs().forEach(output -> wantCopy(shuffle, output));
  }

  private void wantCopy(TrackedShuffle shuffle, MapStatus output) {
    shuffle.noteAccepted(output);
    if (!shuffle.copies.containsKey(output.mapId())) {
      queue.add(new OutputId(shuffle.id, output.mapId()), output.location().executorId());
    }
  }

  private boolean needsCopyFrom(OutputId output, String ownerId) {
    TrackedShuffle shuffle = shuffles.get(output.shuffleId());
    BlockManagerId location = shuffle == null ? null : shuffle.locationOf(output.mapId());
    return shuffle != null
        && location != null
        && location.executorId().equals(ownerId)
        && !shuffle.copies.containsKey(output.mapId());
  }

  synchronized void join(CopyPlacement.Holder holder) {
    placement.add(holder);
  }

  synchronized void onExecutorRemoved(String executorId) {
    placement.remove(executorId);
    queue.forgetExecutor(executorId);
    moveAllFrom(executorId);
    queue.forgetExecutor(executorId);
  }

  /** Returns false if Spark has removed the shuffle. */
  synchronized boolean onCopyEnded(
      OutputId output, String ownerId, String holderId, CopyOutcome outcome) {
    TrackedShuffle shuffle = shuffles.get(output.shuffleId());
    if (queue.end(output, ownerId, holderId, outcome) && outcome == CopyOutcome.STORED) {
      if (shuffle != null && needsCopyFrom(output, ownerId) && placement.stays(holderId)) {
        shuffle.copies.put(output.mapId(), holderId);
        if (!placement.stays(ownerId) && shuffle.moveToCopy(output.mapId(), placement)) {
          tracker.incrementEpoch();
          queue.add(output, holderId);
        }
      } else {
        queue.add(output, ownerId);
      }
      queue.order(ownerId);
    }
    return tracker.containsShuffle(output.shuffleId());
  }

  /**
   * Moves what it can off a decommissioned executor, and says of each output whether that may go
   * with it.
   */
  synchronized boolean[] handOver(String executorId, int[] shuffleIds, long[] mapIds) {
    if (placement.noteLeaving(executorId)) {
      moveAllFrom(executorId);
    }
    boolean[] mayGo = new boolean[mapIds.length];
    for (int i = 0; i < mapIds.length; i++) {
      TrackedShuffle shuffle = shuffles.get(shuffleIds[i]);
      BlockManagerId location = shuffle == null ? null : shuffle.locationOf(mapIds[i]);
      mayGo[i] =
          location != null
              ? !location.executorId().equals(executorId)
              : shuffle != null && shuffle.wasWithdrawn(mapIds[i]);
    }
    return mayGo;
  }

  /**
   * The live executors with an output, the tracker's first. There are none if it does not count.
   */
  synchronized List<CopyPlacement.Holder> holdersOf(OutputId output) {
    TrackedShuffle shuffle = shuffles.get(output.shuffleId());
    BlockManagerId location = shuffle == null ? null : shuffle.locationOf(output.mapId());
    return shuffle == null || location == null
        ? List.of()
        : Stream.of(location.executorId(), shuffle.copies.getOrDefault(output.mapId(), ""))
            .map(placement::find)
            .filter(Objects::nonNull)
            .toList();
  }

  synchronized Set<Holding> holdings() {
    Set<Holding> all = new HashSet<>();
    for (TrackedShuffle shuffle : shuffles.values()) {
      // Dynamic allocation hears only once that a shuffle has gone.
      if (!tracker.containsShuffle(shuffle.id)) {
        continue;
      }
      for (MapStatus output : shuffle.outputs()) {
        all.add(
            new Holding(
                shuffle.id, output.location().executorId(), shuffle.heirOf(output.mapId())));
      }
    }
    return all;
  }

  synchronized void noteReleased(Set<String> executorIds) {
    placement.noteReleased(executorIds);
  }

  synchronized long outputsWithoutCopy() {
    catchUp();
    return shuffles.values().stream()
        .mapToLong(
            shuffle ->
                shuffle.outputs().stream()
                    .filter(output -> !shuffle.copies.containsKey(output.mapId()))
                    .count())
        .sum();
  }
}
