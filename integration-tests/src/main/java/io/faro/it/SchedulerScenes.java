package io.faro.it;

import io.faro.bench.app.EveryExecutor;
import io.faro.bench.soak.Leaks;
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
final class SchedulerScenes {
  private SchedulerScenes() {}

  static void addTo(Map<String, Scene.Play> scenes) {
    scenes.put("cancelled", SchedulerScenes::cancelled);
    scenes.put("barrierRetried", SchedulerScenes::barrierRetried);
    scenes.put("indeterminate", SchedulerScenes::indeterminate);
    scenes.put("lateExecutor", SchedulerScenes::lateExecutor);
    scenes.put("speculation", SchedulerScenes::speculation);
    scenes.put("ownerKilled", scene -> withoutAnOwner(scene, "KILL"));
    scenes.put("ownerDecommissioned", scene -> withoutAnOwner(scene, "PWR"));
    scenes.put("allOwnersReleased", SchedulerScenes::allOwnersReleased);
    scenes.put("ownersTracked", SchedulerScenes::ownersTracked);
    scenes.put(
        "nothingLeft",
        scene -> {
          String answer = Scene.answer(Scene.shuffle(scene.input()));
          List<String> leaks = Leaks.await(scene.context);
          Scene.require(leaks.isEmpty(), "nothing is left of " + leaks);
          return answer;
        });
  }

  private static String cancelled(Scene scene) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scene.finishedShuffle();
    for (boolean interrupt : new boolean[] {false, true}) {
      Path reading = Files.createTempFile("faro-reading", "");
      String mark = reading.toString();
      scene.context.setJobGroup("slow", "", interrupt);
      Future<?> slow =
          shuffled.foreachAsync(
              pair -> {
                Files.deleteIfExists(Path.of(mark));
                Thread.sleep(50);
              });
      Scene.await(() -> !Files.exists(reading), "a task reads");
      slow.cancel(true);
      scene.context.clearJobGroup();
    }
    String answer = scene.answerFromTheSameOutputs(shuffled);
    Scene.require(
        scene.taskEnds().stream().filter(end -> end.taskInfo().killed()).count() >= 2,
        "tasks were killed");
    return answer;
  }

  /** The barrier stage reads one shuffle and writes another. */
  private static String barrierRetried(Scene scene) throws TimeoutException {
    JavaRDD<Tuple2<Long, Long>> halves =
        scene.input().partitionBy(new HashPartitioner(2)).map(pair -> pair);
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
                  Scene.require(
                      pairs.hasNext() && task.stageAttemptNumber() > 0, "the first attempt fails");
                  return pairs;
                };
    JavaRDD<Tuple2<Long, Long>> met =
        halves.rdd().barrier().mapPartitions(meet, false, halves.classTag()).toJavaRDD();
    String answer = Scene.answer(Scene.shuffle(JavaPairRDD.fromJavaRDD(met)));
    requireASecondAttempt(scene);
    return answer;
  }

  private static void requireASecondAttempt(Scene scene) throws TimeoutException {
    Scene.require(
        scene.taskEnds().stream().anyMatch(end -> end.stageAttemptId() > 0), "a stage ran again");
  }

  /** Dealing out records that come in no fixed order gives other outputs each time. */
  private static String indeterminate(Scene scene) throws Exception {
    JavaPairRDD<Long, Long> dealt =
        scene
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
    Scene.require(
        dealt.rdd().outputDeterministicLevel().toString().equals("INDETERMINATE"),
        "it is indeterminate");
    String answer = Scene.answer(Scene.shuffle(dealt));
    requireASecondAttempt(scene);
    scene.awaitExecutors(2);
    return answer;
  }

  private static String lateExecutor(Scene scene) throws Exception {
    Set<String> early = EveryExecutor.processIds(scene.context).keySet();
    scene.context.sc().killExecutor(early.iterator().next());
    scene.awaitExecutors(1);
    JavaPairRDD<Long, Long> shuffled = scene.finishedShuffle();
    scene.context.sc().requestExecutors(2); // The kill has lowered the target to zero.
    scene.awaitExecutors(2);
    String answer = scene.answerFromTheSameOutputs(shuffled);
    Scene.require(
        scene.taskEnds().stream()
            .anyMatch(
                end ->
                    !early.contains(end.taskInfo().executorId())
                        && end.taskMetrics().shuffleReadMetrics().recordsRead() > 0),
        "the new executor read");
    return answer;
  }

  /** The first attempt of one map waits until it has lost, and then commits wrong records. */
  private static String speculation(Scene scene) throws Exception {
    JavaPairRDD<Long, Long> shuffled =
        Scene.shuffle(
            scene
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
    Scene.await(
        () ->
            EveryExecutor.ask(scene.context, Leaks::temporaryAndShuffleFiles).values().stream()
                    .flatMap(List::stream)
                    .filter(file -> file.endsWith(".data"))
                    .count()
                > RddJobs.MAPS,
        "the loser committed");
    Scene.require(scene.finishedMaps().stream().anyMatch(TaskInfo::speculative), "a copy won");
    // Each executor reads all, the loser's own among them.
    List<String> twice = Scene.digests(shuffled).union(Scene.digests(shuffled)).collect();
    Scene.require(
        twice.subList(0, RddJobs.REDUCERS).equals(twice.subList(RddJobs.REDUCERS, twice.size())),
        "both reads agree");
    return twice.subList(0, RddJobs.REDUCERS).toString();
  }

  private static String withoutAnOwner(Scene scene, String signal) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scene.finishedShuffle();
    scene.loseAnOwner(signal);
    return scene.answerFromTheSameOutputs(shuffled);
  }

  private static String allOwnersReleased(Scene scene) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scene.finishedShuffle();
    scene.awaitExecutors(0);
    return scene.answerFromTheSameOutputs(shuffled);
  }

  private static String ownersTracked(Scene scene) throws Exception {
    String kept = readAfterIdling(scene);
    Scene.await(
        () -> {
          System.gc(); // Spark releases the owners when the shuffle's dependency is collected.
          return EveryExecutor.count(scene.context) == 0;
        },
        "the owners are released");
    Scene.require(kept.equals(Scene.answer(Scene.shuffle(scene.input()))), "new executors agree");
    return kept;
  }

  private static String readAfterIdling(Scene scene) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scene.finishedShuffle();
    Thread.sleep(
        2 * scene.context.getConf().getTimeAsMs("spark.dynamicAllocation.executorIdleTimeout"));
    return scene.answerFromTheSameOutputs(shuffled);
  }
}
