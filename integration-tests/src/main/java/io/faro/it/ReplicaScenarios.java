package io.faro.it;

import static java.util.Objects.requireNonNull;

import io.faro.harness.EveryExecutor;
import io.faro.harness.Signals;
import io.faro.shuffle.FaroMetrics;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.FetchFailed;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.scheduler.TaskInfo;
import scala.Tuple2;

/** Losses of executors whose outputs have copies. Most need three executors. */
final class ReplicaScenarios {
  static final String MARK = "a row in clear";

  private ReplicaScenarios() {}

  static void addTo(Map<String, Scenario.Play> scenarios) {
    scenarios.put("copiesOutliveOwners", scenario -> oneAfterAnother(scenario, "KILL"));
    scenarios.put("copiesAreHandedOver", scenario -> oneAfterAnother(scenario, "PWR"));
    scenarios.put("copyInMidFetch", ReplicaScenarios::inMidFetch);
    scenarios.put("copyInMidBlock", ReplicaScenarios::inMidBlock);
    scenarios.put("copyLostToo", ReplicaScenarios::doubleLoss);
    scenarios.put("copiesFreeIdleExecutors", ReplicaScenarios::idleExecutors);
    scenarios.put("copiesRefused", ReplicaScenarios::refused);
    scenarios.put("markedRows", ReplicaScenarios::markedRows);
  }

  private static void awaitCopies() throws Exception {
    Scenario.await(() -> FaroMetrics.outputsWithoutCopy() == 0, "each output has a copy");
  }

  private static String undisturbed(Scenario scenario, String answer) throws Exception {
    Scenario.require(
        scenario.taskEnds().stream()
            .noneMatch(end -> end.reason() instanceof FetchFailed || end.stageAttemptId() > 0),
        "no fetch failed");
    return answer;
  }

  /** The second victim holds what the first has left. */
  private static String oneAfterAnother(Scenario scenario, String signal) throws Exception {
    Map<String, Long> all = EveryExecutor.processIds(scenario.context);
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    for (String victim : List.copyOf(all.keySet()).subList(0, 2)) {
      awaitCopies();
      Signals.send(signal, requireNonNull(all.get(victim)));
      Scenario.await(() -> scenario.lostExecutors().contains(victim), "the owner is gone");
      scenario.awaitExecutors(all.size());
      scenario.answerFromTheSameOutputs(shuffled);
    }
    return undisturbed(scenario, scenario.answerFromTheSameOutputs(shuffled));
  }

  /** A function that kills another executor with outputs, in the first attempt of its task. */
  private static <T> FlatMapFunction<Iterator<T>, T> killingAnOwner(
      Scenario scenario, Map<String, Long> all) throws Exception {
    List<Long> owners =
        scenario.finishedMaps().stream().map(map -> all.get(map.executorId())).distinct().toList();
    return records -> {
      if (TaskContext.get().partitionId() == 0 && records.hasNext()) {
        Signals.send(
            "KILL",
            owners.stream()
                .filter(id -> id != ProcessHandle.current().pid())
                .findFirst()
                .orElseThrow());
        Thread.sleep(200);
      }
      return records;
    };
  }

  private static String inMidFetch(Scenario scenario) throws Exception {
    Map<String, Long> all = EveryExecutor.processIds(scenario.context);
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    awaitCopies();
    long records = shuffled.coalesce(1).mapPartitions(killingAnOwner(scenario, all)).count();
    Scenario.require(records == RddJobs.RECORDS, "each record came once");
    scenario.awaitExecutors(all.size());
    return undisturbed(scenario, scenario.answerFromTheSameOutputs(shuffled));
  }

  /** Each block is too large to be held, and the task kills the owner of one that it is reading. */
  private static String inMidBlock(Scenario scenario) throws Exception {
    int executors = EveryExecutor.processIds(scenario.context).size();
    JavaPairRDD<Long, byte[]> shuffled =
        scenario
            .context
            .parallelize(IntStream.range(0, executors * 400).boxed().toList(), executors)
            .mapToPair(
                n -> {
                  byte[] noise = new byte[64 << 10];
                  new SplittableRandom(n).nextBytes(noise);
                  return new Tuple2<>(ProcessHandle.current().pid(), noise);
                })
            .partitionBy(new HashPartitioner(1));
    long expected = shuffled.map(pair -> (long) Arrays.hashCode(pair._2())).reduce(Long::sum);
    awaitCopies();
    List<Long> found =
        shuffled
            .mapPartitions(
                pairs -> {
                  long sum = 0;
                  for (boolean killed = false; pairs.hasNext(); ) {
                    Tuple2<Long, byte[]> pair = pairs.next();
                    sum += Arrays.hashCode(pair._2());
                    if (!killed && pair._1() != ProcessHandle.current().pid()) {
                      Signals.send("KILL", pair._1());
                      killed = true;
                    }
                  }
                  return List.of(sum).iterator();
                })
            .collect();
    Scenario.require(
        found.equals(List.of(expected)) && scenario.finishedMaps().size() == executors,
        "the same outputs gave the same bytes");
    Scenario.await(() -> !scenario.lostExecutors().isEmpty(), "the owner is gone");
    scenario.awaitExecutors(executors);
    return undisturbed(scenario, Scenario.answer(Scenario.shuffle(scenario.input())));
  }

  private static String doubleLoss(Scenario scenario) throws Exception {
    Map<String, Long> all = EveryExecutor.processIds(scenario.context);
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    awaitCopies();
    for (String signal : List.of("STOP", "KILL")) {
      for (long id : all.values()) {
        Signals.send(signal, id);
      }
    }
    Scenario.await(() -> scenario.lostExecutors().size() == all.size(), "all are gone");
    scenario.awaitExecutors(all.size());
    String answer = Scenario.answer(shuffled);
    Scenario.require(scenario.finishedMaps().size() == 2 * RddJobs.MAPS, "the maps ran again");
    return answer;
  }

  private static String idleExecutors(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    Scenario.require(
        scenario.finishedMaps().stream().map(TaskInfo::executorId).distinct().count() > 1,
        "there are several owners");
    Scenario.await(() -> EveryExecutor.count(scenario.context) == 1, "one executor is left");
    Thread.sleep(
        3 * scenario.context.getConf().getTimeAsMs("spark.dynamicAllocation.executorIdleTimeout"));
    Scenario.require(EveryExecutor.count(scenario.context) == 1, "the last holder stays");
    return undisturbed(scenario, scenario.answerFromTheSameOutputs(shuffled));
  }

  private static String refused(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    Scenario.await(
        () -> FaroMetrics.snapshot().getOrDefault("replica.refused", 0L) > 0, "a copy is refused");
    Scenario.require(FaroMetrics.outputsWithoutCopy() == RddJobs.MAPS, "no copy counts");
    return undisturbed(scenario, scenario.answerFromTheSameOutputs(shuffled));
  }

  /**
   * Rows that a packet capture would show. With replicas, the executor in the second guest then
   * dies.
   */
  private static String markedRows(Scenario scenario) throws Exception {
    JavaPairRDD<Long, String> shuffled =
        scenario
            .input()
            .mapValues(value -> MARK + value)
            .partitionBy(new HashPartitioner(RddJobs.REDUCERS));
    JavaPairRDD<Long, Long> numbers =
        shuffled.mapValues(text -> Long.valueOf(text.substring(MARK.length())));
    String answer = Scenario.answer(numbers);
    if (scenario.context.getConf().contains("spark.faro.replicas")) {
      awaitCopies();
      String process = String.valueOf(EveryExecutor.processIds(scenario.context).get("1"));
      new ProcessBuilder("on-peer", "sh", "-c", "kill -9 " + process).start().waitFor();
      Scenario.await(() -> scenario.lostExecutors().contains("1"), "the owner is gone");
      Scenario.require(
          scenario.finishedMaps().stream().anyMatch(map -> map.executorId().equals("1")),
          "it had outputs");
      Scenario.require(
          answer.equals(scenario.answerFromTheSameOutputs(numbers)), "the copies agree");
    }
    return undisturbed(scenario, answer);
  }
}
