package io.faro.tools.logs;

import com.fasterxml.jackson.databind.JsonNode;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.ui.EarlierLogs;
import io.faro.tools.plans.PlanCosts;
import io.faro.tools.plans.Work;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/** The sums of a {@link Query}, while its events are being read. */
final class RunningQuery {
  private static final String SQL = "SQL ";
  private static final int NAME_CHARACTERS = 200;
  private static final List<Counter> PATHS =
      List.of(
          Counter.READ_BYTES,
          Counter.WRITE_BYTES,
          Counter.RDMA_BYTES,
          Counter.SHM_BYTES,
          Counter.TCP_BYTES);

  final BusyTime jobs = new BusyTime();
  boolean isStreaming;

  private final String id;
  private final String name;
  private final boolean isSql;
  private final long startMs;
  private final Map<Counter, Long> faroBytes = new EnumMap<>(Counter.class);
  private final Map<Long, BitSet> finishedByStage = new HashMap<>();
  private PlanCosts plan = new PlanCosts();
  private PlanCosts.Result costs = plan.result(false);
  private Query.State state = Query.State.UNFINISHED;
  private boolean hasEnded;
  private boolean hasFaroCounters;
  private long endMs;
  private long taskMs;
  private long cpuNanos;
  private long shuffleNanos;
  private long shuffledRows;
  private long shuffledBytes;
  private long spilledBytes;
  private long writtenBytes;
  private long sortMs;
  private long localBytes;
  private long remoteBytes;

  RunningQuery(String id, String name, long startMs) {
    this.id = id;
    isSql = id.startsWith(SQL);
    this.name = StringUtils.abbreviate(name.strip().replaceAll("\\s+", " "), NAME_CHARACTERS);
    this.startMs = startMs;
  }

  static String idOf(boolean isSql, long number) {
    return (isSql ? SQL : "job ") + number;
  }

  String id() {
    return id;
  }

  boolean isSql() {
    return isSql;
  }

  boolean hasEnded() {
    return hasEnded;
  }

  void setPlan(long execution, JsonNode info) {
    if (!hasEnded) {
      plan.setPlan(execution, info);
    }
  }

  /**
   * Returns whether the task has read a shuffle.
   *
   * @param stage equal for a stage and for those that compute its lost outputs again
   */
  boolean addTask(long stage, JsonNode end) {
    JsonNode metrics = end.path("Task Metrics");
    JsonNode read = metrics.path("Shuffle Read Metrics");
    JsonNode written = metrics.path("Shuffle Write Metrics");
    long ms = metrics.path("Executor Run Time").asLong();
    long local = read.path("Local Bytes Read").asLong();
    long remote = read.path("Remote Bytes Read").asLong();
    taskMs += ms;
    cpuNanos += metrics.path("Executor CPU Time").asLong();
    shuffleNanos +=
        written.path("Shuffle Write Time").asLong()
            + read.path("Fetch Wait Time").asLong() * 1_000_000;
    spilledBytes += metrics.path("Disk Bytes Spilled").asLong();
    localBytes += local;
    remoteBytes += remote;
    JsonNode accumulators = end.path("Task Info").path("Accumulables");
    for (JsonNode metric : accumulators) {
      sortMs +=
          metric.path("Name").asText().equals("sort time")
              ? Math.max(0, metric.path("Update").asLong())
              : 0;
    }
    if (isFirstSuccess(stage, end)) {
      shuffledRows += written.path("Shuffle Records Written").asLong();
      shuffledBytes += written.path("Shuffle Bytes Written").asLong();
      writtenBytes += metrics.path("Output Metrics").path("Bytes Written").asLong();
      if (isSql && !hasEnded) {
        plan.addTask(stage, ms, accumulators);
      }
    }
    return local + remote > 0;
  }

  private boolean isFirstSuccess(long stage, JsonNode end) {
    if (!end.path("Task End Reason").path("Reason").asText().equals("Success")) {
      return false;
    }
    JsonNode task = end.path("Task Info");
    int partition = task.path("Partition ID").asInt(-1);
    partition = Math.max(0, partition >= 0 ? partition : task.path("Index").asInt());
    BitSet finished = finishedByStage.computeIfAbsent(stage, unused -> new BitSet());
    boolean isFirst = !finished.get(partition);
    finished.set(partition);
    return isFirst;
  }

  void addFaroCounters(JsonNode counters) {
    hasFaroCounters = true;
    PATHS.forEach(
        path -> faroBytes.merge(path, counters.path(path.publicName()).asLong(), Long::sum));
  }

  /** It lets go of its plans. Late tasks and Faro's counters still count. */
  void end(Query.State how, long atMs) {
    hasEnded = true;
    state = how;
    endMs = Math.max(startMs, how == Query.State.UNFINISHED ? jobs.lastBusyMs(atMs) : atMs);
    costs = plan.result(how == Query.State.FINISHED);
    plan = new PlanCosts();
    finishedByStage.clear();
  }

  Query toQuery() {
    double seconds = (double) (endMs - startMs) / 1e3;
    return new Query(
        id,
        name,
        state,
        seconds,
        Math.min(seconds, jobs.secondsUntil(endMs)),
        new Query.Tasks(
            (double) taskMs / 1e3,
            toSeconds(cpuNanos),
            toSeconds(shuffleNanos),
            (double) sortMs / 1e3,
            (double)
                    Math.round(
                        (double) taskMs * costs.shares().getOrDefault(Work.DROPPED_ROWS, 0.0))
                / 1e3,
            shuffledRows,
            shuffledBytes,
            spilledBytes,
            writtenBytes),
        paths(),
        costs.units(),
        startMs,
        new Query.Shape(isSql, isStreaming, costs.shares(), costs.tables()));
  }

  private static double toSeconds(long nanos) {
    return (double) Math.round((double) nanos / 1e6) / 1e3;
  }

  private Query.Paths paths() {
    long oneSided = faro(Counter.READ_BYTES) + faro(Counter.WRITE_BYTES);
    long tcp =
        Math.max(
            0,
            hasFaroCounters
                ? Math.min(remoteBytes - oneSided, faro(Counter.TCP_BYTES))
                : remoteBytes);
    return new Query.Paths(
        Math.max(0, localBytes + remoteBytes - oneSided - tcp),
        faro(Counter.SHM_BYTES),
        faro(Counter.RDMA_BYTES),
        EarlierLogs.bytesOfUnknownTransport(this::faro),
        tcp);
  }

  private long faro(Counter path) {
    return faroBytes.getOrDefault(path, 0L);
  }
}
