package io.faro.it;

import io.faro.harness.EveryExecutor;
import io.faro.harness.Leaks;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.scheduler.TaskInfo;
import scala.Tuple2;

/** What Spark's scheduler and cluster manager can do around a shuffle. */
final class SchedulerScenarios {
  private SchedulerScenarios() {}

  static void addTo(Map<String, Scenario.Play> scenarios) {
    scenarios.put("cancelled", SchedulerScenarios::cancelled);
    scenarios.put("barrierRetried", SchedulerScenarios::barrierRetried);
    scenarios.put("indeterminate", SchedulerScenarios::indeterminate);
    scenarios.put("lateExecutor", SchedulerScenarios::lateExecutor);
    scenarios.put("speculation", SchedulerScenarios::speculation);
    scenarios.put("ownerKilled", scenario -> withoutAnOwner(scenario, "KILL"));
    scenarios.put("ownerDecommissioned", scenario -> withoutAnOwner(scenario, "PWR"));
    scenarios.put("allOwnersReleased", SchedulerScenarios::allOwnersReleased);
    scenarios.put("ownersTracked", SchedulerScenarios::ownersTracked);
    scenarios.put(
        "nothingLeft",
        scenario -> {
          String answer = Scenario.answer(Scenario.shuffle(scenario.input()));
          List<String> leaks = Leaks.await(scenario.context);
          Scenario.require(leaks.isEmpty(), "nothing is left of " + leaks);
          return answer;
        });
  }

  private static String cancelled(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    for (boolean interrupt : new boolean[] {false, true}) {
      Path reading = Files.createTempFile("faro-reading", "");
      String mark = reading.toString();
      scenario.context.setJobGroup("slow", "", interrupt);
      Future<?> slow =
          shuffled.foreachAsync(
              pair -> {
                Files.deleteIfExists(Path.of(mark));
                Thread.sleep(50);
              });
      Scenario.await(() -> !Files.exists(reading), "a task reads");
      slow.cancel(true);
      scenario.context.clearJobGroup();
    }
    String answer = scenario.answerFromTheSameOutputs(shuffled);
    Scenario.require(
        scenario.taskEnds().stream().filter(end -> end.taskInfo().killed()).count() >= 2,
        "tasks were killed");
    return answer;
  }

  /** The barrier stage reads one shuffle and writes another. */
  private static String barrierRetried(Scenario scenario) throws TimeoutException {
    JavaRDD<Tuple2<Long, Long>> halves =
        scenario.input().partitionBy(new HashPartitioner(2)).map(pair -> pair);
    scala.Function1<
            scala.collection.Iterator<Tuple2<Long, Long>>,
            scala.collection.Iterator<Tuple2<Long, Long>>>
        meet =
            (scala.Function1<
                        scala.collection.Iterator<Tuple2<Long, Long>>,
                        scala.collection.Iterator<Tuple2<Long, Long>>>
                    & Serializable)
                pairs -> {
                  BarrierTaskContext task = BarrierTaskContext.get();
                  task.barrier();
                  // Both fail. If one succeeded late, Spark would retry the other alone, and hang.
                  Scenario.require(
                      pairs.hasNext() && task.stageAttemptNumber() > 0, "the first attempt fails");
                  return pairs;
                };
    JavaRDD<Tuple2<Long, Long>> met =
        halves.rdd().barrier().mapPartitions(meet, false, halves.classTag()).toJavaRDD();
    String answer = Scenario.answer(Scenario.shuffle(JavaPairRDD.fromJavaRDD(met)));
    requireASecondAttempt(scenario);
    return answer;
  }

  private static void requireASecondAttempt(Scenario scenario) throws TimeoutException {
    Scenario.require(
        scenario.taskEnds().stream().anyMatch(end -> end.stageAttemptId() > 0),
        "a stage ran again");
  }

  /** Dealing out records that come in no fixed order gives other outputs each time. */
  private static String indeterminate(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> dealt =
        scenario
            .input()
            .partitionBy(new HashPartitioner(4))
            .repartition(6)
            .mapPartitionsToPair(
                pairs -> {
                  TaskContext task = TaskContext.get();
                  if (task.partitionId() == 4
                      && task.stageAttemptNumber() == 0
                      && task.attemptNumber() == 0) {
                    Runtime.getRuntime().halt(1);
                  }
                  return pairs;
                });
    Scenario.require(
        dealt.rdd().outputDeterministicLevel().toString().equals("INDETERMINATE"),
        "it is indeterminate");
    String answer = Scenario.answer(Scenario.shuffle(dealt));
    requireASecondAttempt(scenario);
    scenario.awaitExecutors(2);
    return answer;
  }

  private static String lateExecutor(Scenario scenario) throws Exception {
    Set<String> early = EveryExecutor.processIds(scenario.context).keySet();
    scenario.context.sc().killExecutor(early.iterator().next());
    scenario.awaitExecutors(1);
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    scenario.context.sc().requestExecutors(2); // The kill has lowered the target to zero.
    scenario.awaitExecutors(2);
    String answer = scenario.answerFromTheSameOutputs(shuffled);
    Scenario.require(
        scenario.taskEnds().stream()
            .anyMatch(
                end ->
                    !early.contains(end.taskInfo().executorId())
                        && end.taskMetrics().shuffleReadMetrics().recordsRead() > 0),
        "the new executor read");
    return answer;
  }

  /** The first attempt of one map waits until it has lost, and then commits wrong records. */
  private static String speculation(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> shuffled =
        Scenario.shuffle(
            scenario
                .input()
                .mapPartitionsToPair(
                    pairs -> {
                      TaskContext task = TaskContext.get();
                      if (task.partitionId() > 0 || task.attemptNumber() > 0) {
                        return pairs;
                      }
                      while (!Thread.interrupted()) {
                        LockSupport.parkNanos(100_000_000);
                      }
                      return LongStream.range(0, 1000)
                          .mapToObj(key -> new Tuple2<>(key, 1L))
                          .iterator();
                    }));
    shuffled.count();
    Scenario.await(
        () ->
            EveryExecutor.ask(scenario.context, Leaks::temporaryAndShuffleFiles).values().stream()
                    .flatMap(List::stream)
                    .filter(file -> file.endsWith(".data"))
                    .count()
                > RddJobs.MAPS,
        "the loser committed");
    Scenario.require(
        scenario.finishedMaps().stream().anyMatch(TaskInfo::speculative), "a copy won");
    // Each executor reads all, the loser's own among them.
    List<String> twice = Scenario.digests(shuffled).union(Scenario.digests(shuffled)).collect();
    Scenario.require(
        twice.subList(0, RddJobs.REDUCERS).equals(twice.subList(RddJobs.REDUCERS, twice.size())),
        "both reads agree");
    return twice.subList(0, RddJobs.REDUCERS).toString();
  }

  private static String withoutAnOwner(Scenario scenario, String signal) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    scenario.loseAnOwner(signal);
    return scenario.answerFromTheSameOutputs(shuffled);
  }

  private static String allOwnersReleased(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    scenario.awaitExecutors(0);
    return scenario.answerFromTheSameOutputs(shuffled);
  }

  private static String ownersTracked(Scenario scenario) throws Exception {
    String kept = readAfterIdling(scenario);
    Scenario.await(
        () -> {
          System.gc(); // Spark releases the owners when the shuffle's dependency is collected.
          return EveryExecutor.count(scenario.context) == 0;
        },
        "the owners are released");
    Scenario.require(
        kept.equals(Scenario.answer(Scenario.shuffle(scenario.input()))), "new executors agree");
    return kept;
  }

  private static String readAfterIdling(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    Thread.sleep(
        2 * scenario.context.getConf().getTimeAsMs("spark.dynamicAllocation.executorIdleTimeout"));
    return scenario.answerFromTheSameOutputs(shuffled);
  }
}
