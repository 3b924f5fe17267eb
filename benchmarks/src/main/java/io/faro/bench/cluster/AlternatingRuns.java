package io.faro.bench.cluster;

import io.faro.bench.app.BenchRequest;
import io.faro.harness.PlanFacts;
import io.faro.harness.Run;
import io.faro.harness.SparkApplication;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/**
 * Runs workloads on several set-ups. All applications stay alive and take turns, in an order that
 * rotates, and none starts before the last has gone quiet.
 *
 * @param runs if 0, the first run is also reported as the steady one
 */
public record AlternatingRuns(Cluster cluster, List<SetUp> setUps, int warmUps, int runs) {
  /** Takes the outcomes of each workload as soon as it has ended. */
  public interface Sink {
    void add(List<WorkloadRuns> workload) throws IOException;

    /** Whether it has this workload's outcomes from an earlier run. */
    default boolean has(String workload) {
      return false;
    }
  }

  private static final Duration QUIET_WINDOW = Duration.ofMillis(100);
  private static final Duration QUIET_CPU = Duration.ofMillis(20);
  private static final int MAX_QUIET_WINDOWS = 100;

  public void run(List<BenchRequest> workloads, Sink sink) throws IOException {
    if (workloads.stream().map(BenchRequest::name).allMatch(sink::has)) {
      return;
    }
    List<SparkApplication> applications = new ArrayList<>();
    try {
      System.err.println("Starting " + setUps);
      for (SetUp setUp : setUps) {
        applications.add(cluster.start(setUp));
      }
      for (SparkApplication application : applications) {
        application.awaitReady(SparkApplication.START_LIMIT);
      }
      applications.forEach(AlternatingRuns::awaitQuiet);
      for (int i = 0; i < workloads.size(); i++) {
        if (!sink.has(workloads.get(i).name())) {
          sink.add(alternate(workloads.get(i), applications, i));
        }
      }
    } finally {
      applications.parallelStream().forEach(SparkApplication::close);
    }
  }

  private List<WorkloadRuns> alternate(
      BenchRequest workload, List<SparkApplication> applications, int firstTurn)
      throws IOException {
    List<List<Run>> all = setUps.stream().<List<Run>>map(setUp -> new ArrayList<>()).toList();
    for (int round = 0; round < 1 + warmUps + runs; round++) {
      for (int turn = 0; turn < setUps.size(); turn++) {
        int next = (firstTurn + round + turn) % setUps.size();
        all.get(next)
            .add(applications.get(next).ask(workload, Run.class, SparkApplication.NO_LIMIT));
        awaitQuiet(applications.get(next));
      }
      StringJoiner times = new StringJoiner(", ");
      for (int i = 0; i < setUps.size(); i++) {
        times.add(
            String.format(
                Locale.ROOT, "%s %.2f s", setUps.get(i), all.get(i).get(round).wallSeconds()));
      }
      System.err.printf(
          "%s, run %d of %d: %s%n", workload.name(), round + 1, 1 + warmUps + runs, times);
    }
    List<WorkloadRuns> outcomes = new ArrayList<>();
    for (int i = 0; i < setUps.size(); i++) {
      List<Run> own = all.get(i);
      if (setUps.get(i).usesComet()
          && workload.hasTables()
          && own.get(0).counter(PlanFacts.COMET_OPERATORS) == 0) {
        throw new IOException(
            "Comet left all of "
                + workload.name()
                + " to Spark; target/bench/logs/"
                + setUps.get(i)
                + ".log says why");
      }
      if (setUps.get(i) == SetUp.FARO_TCP
          && own.stream()
              .anyMatch(run -> run.counter("tcp.bytes") != run.counter(Run.REMOTE_BYTES))) {
        throw new IOException(
            "Some remote bytes of " + workload.name() + " did not go by TCP on faro-tcp");
      }
      outcomes.add(
          new WorkloadRuns(
              workload.name(),
              setUps.get(i),
              own.get(0),
              runs == 0 ? own : own.subList(1 + warmUps, own.size()),
              own.stream().map(Run::answer).collect(Collectors.toSet())));
    }
    return outcomes;
  }

  /** The JIT and the clean-up go on after a job, and would slow the next contestant down. */
  private static void awaitQuiet(SparkApplication application) {
    Duration before = application.cpuTime();
    for (int window = 0; window < MAX_QUIET_WINDOWS; window++) {
      LockSupport.parkNanos(QUIET_WINDOW.toNanos());
      Duration after = application.cpuTime();
      if (after.minus(before).compareTo(QUIET_CPU) <= 0) {
        return;
      }
      before = after;
    }
  }
}
