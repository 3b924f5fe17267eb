package io.faro.tools.logs;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.faro.tools.plans.UnitOfWork;
import io.faro.tools.plans.Work;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * A SQL execution with those nested in it, or a job that belongs to none.
 *
 * @param id such as "SQL 3" or "job 7", as Spark's UI numbers them
 * @param units what its plans show of its work, from which the costs of units are fitted
 * @param jobSeconds the part of {@code seconds} in which one of its jobs ran
 */
public record Query(
    String id,
    String name,
    State state,
    double seconds,
    double jobSeconds,
    Tasks tasks,
    Paths bytesRead,
    Map<UnitOfWork, Long> units,
    @JsonIgnore long startMs,
    @JsonIgnore Shape shape) {
  /** The time in which at least one of them ran. */
  public static double wallSeconds(List<Query> queries) {
    BusyTime time = new BusyTime();
    queries.stream()
        .sorted(Comparator.comparingLong(Query::startMs))
        .forEach(query -> time.add(query.startMs, query.startMs + Math.round(query.seconds * 1e3)));
    return time.secondsUntil(0);
  }

  /** How far it came. */
  public enum State {
    FINISHED,
    FAILED,
    UNFINISHED
  }

  /**
   * Sums over its tasks. Times include every attempt, and rows and bytes one for each partition.
   *
   * @param writtenBytes those of files and tables
   * @param shuffleSeconds writing shuffle files and waiting for blocks, as far as Spark times that
   * @param droppedRowSeconds an estimate of the time for shuffled rows that a join then dropped
   */
  public record Tasks(
      double seconds,
      double cpuSeconds,
      double shuffleSeconds,
      double sortSeconds,
      double droppedRowSeconds,
      long shuffledRows,
      long shuffledBytes,
      long spilledBytes,
      long writtenBytes) {}

  /**
   * The bytes of shuffles that were read, by their path.
   *
   * @param readOrWrite those of a log that does not say which of Faro's transports they took
   */
  public record Paths(long localFiles, long sharedMemory, long rdma, long readOrWrite, long tcp) {}

  /**
   * What kind of query it is.
   *
   * @param tables a hash of the places from which it reads
   * @param shares of its tasks' time, as its plans show them
   */
  public record Shape(boolean isSql, boolean isStreaming, Map<Work, Double> shares, int tables) {}
}
