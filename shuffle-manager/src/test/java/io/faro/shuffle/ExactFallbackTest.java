package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.files.OutputFiles;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.read.BlockRequest;
import io.faro.shuffle.read.FaroShuffleReader;
import io.faro.shuffle.read.TaskReaders;
import io.faro.transport.FaultyTransport.Fault;
import io.faro.transport.FaultyTransport.Step;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContextImpl;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockManagerId;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Option;
import scala.Tuple2;

/**
 * Whichever ranges fail, and whenever, every record arrives once or the task gets a FetchFailed.
 *
 * <p>Spark writes real outputs. Copies of them go to executors of a {@link TestCluster}, where they
 * are spoiled. What falls back is fetched from the originals by Spark's own code, over loopback.
 */
@Timeout(300)
class ExactFallbackTest {
  private static final int SHUFFLES = 25;
  private static final int READS_PER_SHUFFLE = 8;

  @TempDir Path folder;
  private final Counters totals = new Counters();
  private final List<Member> members = new ArrayList<>();
  private SplittableRandom random;
  private SparkEnv env;

  /** A record's value says which map wrote it. Its key is its partition. */
  private static List<Tuple2<Integer, Long>> recordsOf(long seed, int map, int partitions) {
    SplittableRandom own = new SplittableRandom(seed + map);
    return IntStream.range(0, own.nextInt(1 << own.nextInt(13)))
        .mapToObj(i -> new Tuple2<>(own.nextInt(partitions), (long) map << 32 | i))
        .toList();
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2})
  void everyRecordArrivesOnceOrTheTaskGetsAFetchFailed(long seed) throws IOException {
    random = new SplittableRandom(seed);
    int exactAfterFallback = 0;
    try (JavaSparkContext spark = LocalSpark.start("spark.shuffle.readHostLocalDisk=false");
        TestCluster cluster = new TestCluster(folder, "coolOff=0", "buffers.max=256k")) {
      env = spark.env();
      for (int i = 0; i < 4; i++) {
        members.add(cluster.join());
      }
      for (int shuffle = 0; shuffle < SHUFFLES; shuffle++) {
        exactAfterFallback += writeAndRead(spark);
      }
    }
    assertThat(exactAfterFallback).isGreaterThan(SHUFFLES);
    for (String counter :
        List.of(
            "mapped.bytes",
            "read.bytes",
            "write.bytes",
            "tcp.bytes",
            "fallback.badChecksum",
            "fallback.badOutput",
            "fallback.transferFailed")) {
      assertThat(totals.byName().get(counter)).as(counter).isPositive();
    }
  }

  /** Returns how many reads were whole although some of their blocks went to TCP. */
  @SuppressWarnings("unchecked")
  private int writeAndRead(JavaSparkContext spark) throws IOException {
    int maps = random.nextInt(1, 9);
    int partitions = random.nextBoolean() ? random.nextInt(1, 30) : random.nextInt(600, 1500);
    long seed = random.nextLong();
    var shuffled =
        spark
            .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
            .flatMapToPair(map -> recordsOf(seed, map, partitions).iterator())
            .partitionBy(new HashPartitioner(partitions));
    shuffled.collectPartitions(new int[] {0});
    var dependency =
        (ShuffleDependency<Integer, Object, Long>) shuffled.rdd().dependencies().head();
    List<OutputFiles> copies = spread(dependency.shuffleId(), partitions);

    int exactAfterFallback = 0;
    for (int read = 0; read < READS_PER_SHUFFLE; read++) {
      BlockRequest request = adaptiveSpec(dependency.shuffleId(), maps, partitions);
      long tcpBefore = totals.byName().get("tcp.blocks");
      List<Long> got = new ArrayList<>();
      boolean whole = read(dependency, request, copies, got);
      List<Long> expected =
          IntStream.range(request.startMapIndex(), request.endMapIndex())
              .boxed()
              .flatMap(map -> recordsOf(seed, map, partitions).stream())
              .filter(
                  each ->
                      each._1() >= request.startPartition() && each._1() < request.endPartition())
              .map(Tuple2::_2)
              .sorted()
              .toList();
      if (whole) {
        assertThat(got.stream().sorted().toList()).as("%s", request).isEqualTo(expected);
        exactAfterFallback += totals.byName().get("tcp.blocks") > tcpBefore ? 1 : 0;
      } else {
        assertThat(got).doesNotHaveDuplicates().isSubsetOf(expected);
      }
    }
    return exactAfterFallback;
  }

  /** Gives each output to a random member, with a few wrong checksums. Member 0 is the reader. */
  private List<OutputFiles> spread(int shuffleId, int partitions) throws IOException {
    MapOutputTrackerMaster tracker = (MapOutputTrackerMaster) env.mapOutputTracker();
    var resolver = (IndexShuffleBlockResolver) env.blockManager().migratableResolver();
    BlockManagerId here = env.blockManager().blockManagerId();
    List<OutputFiles> copies = new ArrayList<>();
    for (MapStatus status : tracker.shuffleStatuses().apply(shuffleId).mapStatuses()) {
      long mapId = status.mapId();
      Member owner = members.get(random.nextInt(members.size()));
      OutputFiles copy = new Output(owner, shuffleId, mapId, List.of()).files();
      Files.copy(resolver.getDataFile(shuffleId, mapId).toPath(), copy.data());
      Files.copy(resolver.getIndexFile(shuffleId, mapId, Option.empty()).toPath(), copy.index());
      byte[] sums =
          Files.readAllBytes(
              resolver.getChecksumFile(shuffleId, mapId, "ADLER32", Option.empty()).toPath());
      random.ints(random.nextInt(4), 0, partitions).forEach(wrong -> sums[8 * wrong + 7] ^= 1);
      Files.write(copy.checksums().get(), sums);
      if (owner != members.get(0)) {
        tracker.updateMapOutput(
            shuffleId,
            mapId,
            BlockManagerId.apply(owner.id, here.host(), here.port(), Option.empty()));
      }
      copies.add(copy);
    }
    return copies;
  }

  /** The shapes that adaptive execution asks for. */
  private BlockRequest adaptiveSpec(int shuffleId, int maps, int partitions) {
    int map = random.nextInt(maps);
    int endMap = random.nextInt(map, maps) + 1;
    int start = random.nextInt(partitions);
    int end = random.nextInt(start, partitions) + 1;
    return switch (random.nextInt(5)) {
      case 0 -> new BlockRequest(shuffleId, 0, maps, start, end); // Coalesced partitions
      case 1 -> new BlockRequest(shuffleId, map, endMap, start, start + 1); // Part of a skewed one
      case 2 -> new BlockRequest(shuffleId, map, map + 1, start, end); // A local read
      case 3 -> new BlockRequest(shuffleId, map, endMap, 0, partitions); // Coalesced maps
      default -> new BlockRequest(shuffleId, 0, maps, 0, partitions);
    };
  }

  /** False after a FetchFailed. */
  private boolean read(
      ShuffleDependency<Integer, Object, Long> dependency,
      BlockRequest request,
      List<OutputFiles> copies,
      List<Long> got)
      throws IOException {
    TaskContextImpl task = org.apache.spark.TaskContext$.MODULE$.empty();
    task.getLocalProperties()
        .setProperty(
            SortShuffleManager.FETCH_SHUFFLE_BLOCKS_IN_BATCH_ENABLED_KEY(),
            Boolean.toString(random.nextInt(3) > 0));
    int nextFaultAt = random.nextInt(1 << random.nextInt(13));
    try {
      var records =
          new FaroShuffleReader<>(
                  members.get(0).resources.forFetching(),
                  env,
                  dependency,
                  request,
                  task,
                  task.taskMetrics().createTempShuffleReadMetrics(),
                  new TaskReaders((counters, shuffleId) -> totals.addAll(counters.toArray())),
                  Optional.empty())
              .read();
      while (true) {
        if (got.size() == nextFaultAt) {
          injectFault(copies);
          nextFaultAt += 1 + random.nextInt(4000);
        }
        if (!records.hasNext()) {
          return true;
        }
        got.add(records.next()._2());
      }
    } catch (Exception e) { // Spark throws it without declaring it.
      assertThat(e).isInstanceOf(FetchFailedException.class);
      return false;
    } finally {
      task.markTaskCompleted(Option.empty());
    }
  }

  private void injectFault(List<OutputFiles> copies) throws IOException {
    Member reader = members.get(0);
    Member owner = members.get(random.nextInt(1, members.size()));
    switch (random.nextInt(8)) {
      case 0 -> Files.deleteIfExists(copies.get(random.nextInt(copies.size())).data());
      case 1 -> reader.script.next(Step.READ, Fault.FLIP);
      case 2 -> reader.script.next(Step.SEND, Fault.FAIL, Fault.FAIL);
      case 3 -> owner.script.next(Step.WRITE, Fault.FAIL, Fault.FAIL);
      case 4 -> owner.script.next(Step.WRITE, Fault.NONE, Fault.FLIP, Fault.FLIP);
      case 5 -> {
        reader.script.next(Step.READ, Fault.FAIL);
        reader.script.next(Step.CONNECT, Fault.FAIL);
      }
      default -> {}
    }
  }
}
