package io.faro.shuffle.replica;

import io.faro.spark.compat.ShuffleTracking;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;

/**
 * Lets dynamic allocation end idle executors whose outputs have copies, and makes it keep those
 * that hold the copies. It runs on the thread of the listener bus's management queue.
 */
final class IdleRelease extends SparkListener {
  /** Brings the work to that thread. */
  record Review() implements SparkListenerEvent {
    @Override
    public boolean logEvent() {
      return false;
    }
  }

  private final ReplicaLedger ledger;
  private final ShuffleTracking tracking;
  private final Map<Long, String> runningTasks = new HashMap<>();
  private final Set<Integer> runningJobs = new HashSet<>();
  private final Set<String> busySinceReview = new HashSet<>();
  private Set<String> released = Set.of();
  private Set<String> kept = Set.of();

  IdleRelease(ReplicaLedger ledger, ShuffleTracking tracking) {
    this.ledger = ledger;
    this.tracking = tracking;
  }

  @Override
  public void onJobStart(SparkListenerJobStart start) {
    runningJobs.add(start.jobId());
  }

  @Override
  public void onJobEnd(SparkListenerJobEnd end) {
    runningJobs.remove(end.jobId());
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart start) {
    runningTasks.put(start.taskInfo().taskId(), start.taskInfo().executorId());
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    runningTasks.remove(end.taskInfo().taskId());
    // The tracker hears of the task's output only after this.
    busySinceReview.add(end.taskInfo().executorId());
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event instanceof Review) {
      busySinceReview.addAll(runningTasks.values());
      review(ledger.holdings());
      busySinceReview.clear();
    }
  }

  private void review(Set<ReplicaLedger.Holding> holdings) {
    Map<String, Set<Integer>> held = new TreeMap<>();
    for (ReplicaLedger.Holding holding : holdings) {
      Stream.of(holding.ownerId(), holding.copyId())
          .filter(Objects::nonNull)
          .forEach(
              id -> held.computeIfAbsent(id, unused -> new HashSet<>()).add(holding.shuffleId()));
    }
    // Those that Spark may be ending already come first. A holder counts once it has been kept a
    // while.
    released =
        choose(
            holdings,
            held.keySet().stream()
                .filter(id -> !busySinceReview.contains(id))
                .sorted(Comparator.comparing(id -> !released.contains(id)))
                .toList(),
            id -> kept.contains(id) && !tracking.isBeingRemoved(id));
    kept = held.keySet().stream().filter(id -> !released.contains(id)).collect(Collectors.toSet());
    kept.forEach(id -> tracking.keep(id, held.getOrDefault(id, Set.of()), !runningJobs.isEmpty()));
    Set<Integer> shuffleIds =
        holdings.stream().map(ReplicaLedger.Holding::shuffleId).collect(Collectors.toSet());
    released.forEach(id -> tracking.release(id, shuffleIds));
    ledger.noteReleased(released);
  }

  /** Some of the idle executors, which can all end at once without the loss of an output. */
  static Set<String> choose(
      Set<ReplicaLedger.Holding> holdings, List<String> idle, Predicate<String> isReliable) {
    Map<String, Set<String>> needs = new HashMap<>();
    Set<String> needed = new HashSet<>();
    for (ReplicaLedger.Holding holding : holdings) {
      String copyId = holding.copyId();
      if (copyId == null) {
        needed.add(holding.ownerId());
      } else {
        needs.computeIfAbsent(holding.ownerId(), id -> new HashSet<>()).add(copyId);
        needs.computeIfAbsent(copyId, id -> new HashSet<>()).add(holding.ownerId());
      }
    }
    Set<String> chosen = new HashSet<>();
    for (String id : idle) {
      Set<String> others = needs.getOrDefault(id, Set.of());
      if (!needed.contains(id) && others.stream().allMatch(isReliable)) {
        chosen.add(id);
        needed.addAll(others);
      }
    }
    return chosen;
  }
}
