package io.faro.tools.logs;

import com.fasterxml.jackson.databind.JsonNode;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.ui.EarlierLogs;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/** The sums of a {@link Query}, while its events are being read. */
final class RunningQuery {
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
  private PlanCosts plan = new PlanCosts();
  private PlanCosts.Result costs = plan.result();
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
  private long localBytes;
  private long remoteBytes;

  RunningQuery(boolean isSql, long number, String name, long startMs) {
    id = idOf(isSql, number);
    this.isSql = isSql;
    this.name = StringUtils.abbreviate(name.strip().replaceAll("\\s+", " "), NAME_CHARACTERS);
    this.startMs = startMs;
  }

  static String idOf(boolean isSql, long number) {
    return (isSql ? "SQL " : "job ") + number;
  }

  String id() {
    return id;
  }

  boolean hasEnded() {
    return hasEnded;
  }

  void setPlan(long execution, JsonNode info) {
    if (!hasEnded) {
      plan.setPlan(execution, info);
    }
  }

  /** Returns whether the task has read a shuffle. */
  boolean addTask(JsonNode end) {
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
    shuffledRows += written.path("Shuffle Records Written").asLong();
    shuffledBytes += written.path("Shuffle Bytes Written").asLong();
    spilledBytes += metrics.path("Disk Bytes Spilled").asLong();
    localBytes += local;
    remoteBytes += remote;
    if (isSql && !hasEnded) {
      plan.addTask(end.path("Stage ID").asLong(), ms, end.path("Task Info").path("Accumulables"));
    }
    return local + remote > 0;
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
    costs = plan.result();
    plan = new PlanCosts();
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
            costs.sortSeconds(),
            // A join that has not finished has not shown which rows it drops.
            state == Query.State.FINISHED ? costs.droppedRowSeconds() : 0,
            shuffledRows,
            shuffledBytes,
            spilledBytes),
        paths(),
        new Query.Shape(isSql, isStreaming, costs.hasKeySource(), costs.tables()));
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
