package io.faro.it;

import io.faro.harness.EveryExecutor;
import io.faro.harness.Leaks;
import io.faro.harness.Signals;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.FetchFailed;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.TaskInfo;
import scala.Tuple2;
import scala.concurrent.Await;
import scala.concurrent.duration.Duration;

/** Harm to real executors. */
final class FaultScenarios {
  static final String LOG_TAG = "@log ";

  private FaultScenarios() {}

  static void addTo(Map<String, Scenario.Play> scenarios) {
    scenarios.put("pausedOwner", FaultScenarios::pausedOwner);
    scenarios.put("ownerKilledInMidFetch", FaultScenarios::ownerKilledInMidFetch);
    scenarios.put("cutUnderAMapping", FaultScenarios::cutUnderAMapping);
    scenarios.put("deletedOutput", FaultScenarios::deletedOutput);
    scenarios.put("fullDisk", FaultScenarios::fullDisk);
    scenarios.put("executorLogs", FaultScenarios::executorLogs);
  }

  private static void signalOthers(Collection<Long> processIds, String signal) throws IOException {
    for (long id : processIds) {
      if (id != ProcessHandle.current().pid()) {
        Signals.send(signal, id);
      }
    }
  }

  /** All in one task, since Spark would hand further ones to the paused executor. */
  private static String pausedOwner(Scenario scenario) {
    List<Long> all = List.copyOf(EveryExecutor.processIds(scenario.context).values());
    Function<String, JavaRDD<String>> signal =
        name ->
            scenario
                .context
                .parallelize(List.of(name), 1)
                .map(
                    sent -> {
                      signalOthers(all, sent);
                      Thread.sleep(
                          sent.equals("STOP") ? 5000 : 0); // Past the lease and the deadline.
                      return sent;
                    });
    JavaRDD<String> read = Scenario.digests(Scenario.shuffle(scenario.input()));
    List<String> lines =
        read.union(signal.apply("STOP"))
            .union(read)
            .union(signal.apply("CONT"))
            .coalesce(1)
            .collect();
    return lines.subList(lines.indexOf("STOP") + 1, lines.indexOf("CONT")).toString();
  }

  private static String ownerKilledInMidFetch(Scenario scenario) throws Exception {
    List<Long> all = List.copyOf(EveryExecutor.processIds(scenario.context).values());
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    List<TaskInfo> maps = scenario.finishedMaps();
    // One task reads all partitions. After its first record, remote blocks are on their way.
    shuffled
        .coalesce(1)
        .foreachPartition(
            pairs -> {
              pairs.next();
              if (TaskContext.get().stageAttemptNumber() == 0) {
                signalOthers(all, "KILL");
                Thread.sleep(500);
              }
              pairs.forEachRemaining(pair -> {});
            });
    List<FetchFailed> failures =
        scenario.taskEnds().stream()
            .map(SparkListenerTaskEnd::reason)
            .filter(FetchFailed.class::isInstance)
            .map(FetchFailed.class::cast)
            .toList();
    Scenario.require(!failures.isEmpty(), "a fetch failed");
    FetchFailed failure = failures.get(0);
    Scenario.require(
        scenario.lostExecutors().contains(failure.bmAddress().executorId())
            && maps.stream()
                .anyMatch(
                    map ->
                        map.taskId() == failure.mapId()
                            && map.index() == failure.mapIndex()
                            && map.executorId().equals(failure.bmAddress().executorId())),
        failure + " names a map of the lost executor");
    String answer = Scenario.answer(shuffled);
    scenario.awaitExecutors(2);
    return answer;
  }

  private static Path firstMapsData(Scenario scenario) throws Exception {
    String name = "_" + scenario.finishedMaps().get(0).taskId() + "_0.data";
    return EveryExecutor.ask(scenario.context, Leaks::temporaryAndShuffleFiles).values().stream()
        .flatMap(List::stream)
        .filter(file -> file.endsWith(name))
        .map(Path::of)
        .findFirst()
        .orElseThrow();
  }

  private static String deletedOutput(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> shuffled = Scenario.shuffle(scenario.input());
    // Only the maps run, so that nobody has the file open.
    // The return type of dependencies differs between Scala's versions.
    var all = (scala.collection.Seq<?>) RDD.class.getMethod("dependencies").invoke(shuffled.rdd());
    var maps = (ShuffleDependency<?, ?, ?>) all.iterator().next();
    Await.ready(scenario.context.sc().submitMapStage(maps), Duration.Inf());
    Files.delete(firstMapsData(scenario));
    return Scenario.answer(shuffled);
  }

  private static String cutUnderAMapping(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    Files.write(firstMapsData(scenario), new byte[0]);
    String answer = Scenario.answer(shuffled);
    Scenario.require(scenario.finishedMaps().size() > RddJobs.MAPS, "the map ran again");
    Scenario.require(scenario.lostExecutors().isEmpty(), "no executor died");
    return answer;
  }

  /** The smaller output fits the task's memory, and the larger must spill. */
  private static String fullDisk(Scenario scenario) {

    for (int mebibytes : new int[] {110, 900}) {
      String failure = "";
      try {
        scenario
            .context
            .parallelize(IntStream.range(0, 16 * mebibytes).boxed().toList(), 1)
            .mapToPair(
                n -> {
                  byte[] noise = new byte[64 << 10];
                  new SplittableRandom(n).nextBytes(noise);
                  return new Tuple2<>(n, noise);
                })
            .partitionBy(new HashPartitioner(2))
            .count();
      } catch (Exception e) { // Scala does not declare its SparkException.
        failure = e.toString();
      }
      Scenario.require(
          failure.contains("No space left on device")
              && failure.contains("MapOutputBuilder." + (mebibytes == 110 ? "commit" : "spill")),
          "the job failed for want of space, not with '" + failure + "'");
      Map<String, List<String>> files =
          EveryExecutor.ask(scenario.context, Leaks::temporaryAndShuffleFiles);
      Scenario.require(
          files.values().stream().allMatch(List::isEmpty), "no file is left of " + files);
    }
    Scenario.require(scenario.lostExecutors().isEmpty(), "no executor died");
    return Scenario.answer(Scenario.shuffle(scenario.input()));
  }

  private static String executorLogs(Scenario scenario) {
    String answer = Scenario.answer(Scenario.shuffle(scenario.input()));
    EveryExecutor.ask(
            scenario.context,
            () -> Files.readAllLines(Path.of("stderr"), StandardCharsets.ISO_8859_1))
        .values()
        .forEach(lines -> lines.forEach(line -> System.out.println(LOG_TAG + line)));
    return answer;
  }
}
