package io.faro.shuffle.memory;

import static io.faro.shuffle.LocalSpark.askForAllMemory;
import static io.faro.shuffle.LocalSpark.growthOf;
import static io.faro.shuffle.LocalSpark.records;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.shuffle.LocalSpark;
import java.io.Externalizable;
import java.io.File;
import java.io.IOException;
import java.io.ObjectInput;
import java.io.ObjectOutput;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** One test for each rule of the memory model, in real tasks. */
@Timeout(120)
class MemoryModelTest {
  private static final AtomicLong SEEN = new AtomicLong();
  private JavaSparkContext spark;

  @AfterEach
  void stop() {
    SEEN.set(0);
    spark.stop();
  }

  private static Tuple2<Long, byte[]> noise(long key, int bytes) {
    byte[] value = new byte[bytes];
    new SplittableRandom(key).nextBytes(value);
    return new Tuple2<>(key, value);
  }

  private static long taskMemory() {
    return TaskContext.get().taskMemoryManager().getMemoryConsumptionForThisTask();
  }

  /** The keys 0 to {@code count} are there once each, with their own values. */
  private static void assertWhole(JavaPairRDD<Long, byte[]> shuffled, long count, int bytes) {
    assertThat(
            shuffled
                .filter(each -> Arrays.equals(each._2(), noise(each._1(), bytes)._2()))
                .keys()
                .collect()
                .stream()
                .sorted()
                .toList())
        .isEqualTo(LongStream.range(0, count).boxed().toList());
  }

  /** A task that holds execution memory halves its neighbour's share, and may wait for it. */
  @Test
  void whereSparkBypassesSortingTheWriterTakesNoExecutionMemoryAndEvictsNothing() {
    spark =
        LocalSpark.withMemory(40, "spark.memory.storageFraction=0.1", "spark.faro.buffers.max=16m");
    var cached =
        spark
            .parallelize(LongStream.range(0, 3500).boxed().toList(), 35)
            .mapToPair(key -> noise(key, 10_000))
            .persist(StorageLevel.MEMORY_ONLY());
    cached.count();
    var written =
        records(
            spark,
            6000,
            key -> {
              SEEN.accumulateAndGet(
                  SparkEnv.get().memoryManager().executionMemoryUsed(), Math::max);
              return noise(key, 10_000);
            });
    assertThat(
            growthOf(
                "writer.spills",
                () -> assertWhole(written.partitionBy(new HashPartitioner(10)), 6000, 10_000)))
        .isBetween(1L, 30L);
    assertThat(SEEN.get()).isZero();
    assertThat(spark.env().memoryManager().storageMemoryUsed()).isGreaterThan(35_000_000);
  }

  @Test
  void whereSparkSortsOffTheHeapItsOwnWriterIsUsed() {
    spark = LocalSpark.start("spark.memory.offHeap.enabled=true", "spark.memory.offHeap.size=64m");
    var written = records(spark, 1000, key -> noise(key, 10));
    assertThat(
            growthOf(
                "writer.outputs",
                () -> assertWhole(written.partitionBy(new HashPartitioner(201)), 1000, 10)))
        .isZero();
    assertThat(
            growthOf(
                "writer.outputs",
                () -> assertWhole(written.partitionBy(new HashPartitioner(200)), 1000, 10)))
        .isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource({"lzf,parallel.enabled=true,0", "lzf,parallel.enabled=false,1", "zstd,workers=2,0"})
  void aCodecWithThreadsOfItsOwnKeepsSparksWriter(String codec, String setting, long outputs) {
    spark =
        LocalSpark.start(
            "spark.io.compression.codec=" + codec, "spark.io.compression." + codec + "." + setting);
    var written = records(spark, 1000, key -> noise(key, 10)).partitionBy(new HashPartitioner(2));
    assertThat(growthOf("writer.outputs", () -> assertWhole(written, 1000, 10))).isEqualTo(outputs);
  }

  /** Whatever holds 20 MB when this is called must give all of it up. */
  private static void takeMemoryAway() {
    long before = taskMemory();
    askForAllMemory(TaskContext.get());
    SEEN.set(before - 1000 * taskMemory());
  }

  private JavaPairRDD<Long, byte[]> shuffleThrough(String holder, Runnable interruption) {
    var input =
        records(
            spark,
            3000,
            key -> {
              if (key == 2000) {
                interruption.run();
              }
              return noise(key, 10_000);
            });
    return holder.equals("writer")
        ? input.partitionBy(new HashPartitioner(201))
        : input.reduceByKey((first, second) -> first, 2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"writer", "combiner"})
  void aMapTaskGivesItsMemoryToAnotherThread(String holder) {
    spark = LocalSpark.withMemory(100);
    assertWhole(
        shuffleThrough(holder, (Runnable & Serializable) MemoryModelTest::takeMemoryAway),
        3000,
        10_000);
    assertThat(SEEN.get()).isGreaterThan(10_000_000);
  }

  /** Tells the test when the reader deserialises its 2000th record. */
  static final class Watched implements Externalizable {
    private static final long serialVersionUID = 1;
    private static final AtomicLong READ = new AtomicLong();
    private final byte[] payload = new byte[10_000];

    public Watched() {}

    @Override
    public void writeExternal(ObjectOutput out) throws IOException {
      out.write(payload);
    }

    @Override
    public void readExternal(ObjectInput in) throws IOException {
      in.readFully(payload);
      if (READ.incrementAndGet() == 2000) {
        takeMemoryAway();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aReaderThatIsStillCollectingGivesItsMemoryToAnotherThread(boolean sort) {
    spark =
        LocalSpark.withMemory(100, "spark.serializer=org.apache.spark.serializer.JavaSerializer");
    Watched.READ.set(0);
    var input = records(spark, 3000, key -> new Tuple2<>(key, new Watched()));
    var keys = sort ? input.sortByKey(true, 1).keys() : input.groupByKey(1).keys();
    assertThat(keys.collect().stream().sorted().toList())
        .isEqualTo(LongStream.range(0, 3000).boxed().toList());
    assertThat(SEEN.get()).isGreaterThan(10_000_000);
  }

  /** For a moment, a file stands where each folder for spills should be. */
  private static void askWhileSpillsFail() {
    File root = SparkEnv.get().blockManager().diskBlockManager().localDirs()[0];
    File away = new File(root + ".away");
    try {
      Files.move(root.toPath(), away.toPath());
      Files.createFile(root.toPath());
      try {
        askForAllMemory(TaskContext.get());
      } catch (RuntimeException swallowed) {
        SEEN.set(1);
      }
      Files.delete(root.toPath());
      Files.move(away.toPath(), root.toPath());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"writer", "combiner"})
  void aFailedSpillFailsTheTaskEvenIfItsCallerSwallowsTheError(String holder) {
    spark = LocalSpark.withMemory(100, "spark.faro.buffers.max=1m");
    assertThatThrownBy(
            shuffleThrough(holder, (Runnable & Serializable) MemoryModelTest::askWhileSpillsFail)
                ::count)
        .hasMessageContaining("An earlier spill failed");
    assertThat(SEEN.get()).isEqualTo(1);
  }

  private static long openSpills() throws IOException {
    try (Stream<Path> links = Files.list(Path.of("/proc/self/fd"))) {
      return links
          .filter(
              link -> {
                try {
                  return Files.readSymbolicLink(link).toString().contains("/temp_");
                } catch (IOException closedMeanwhile) {
                  return false;
                }
              })
          .count();
    }
  }

  private static Iterator<Long> keysWhileCountingSpills(Iterator<Long> keys) throws IOException {
    List<Long> all = new ArrayList<>();
    while (keys.hasNext()) {
      all.add(keys.next());
      SEEN.accumulateAndGet(all.size() % 1000 == 1 ? openSpills() : 0, Math::max);
    }
    return all.iterator();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void hundredsOfSpillsAreMergedThroughFewFiles(boolean sort) {
    spark = LocalSpark.start("spark.shuffle.spill.numElementsForceSpillThreshold=20");
    var input = records(spark, 24_000, n -> new Tuple2<>(n * 7919 % 8000, n));
    var keys =
        sort
            ? input.sortByKey(true, 1).keys()
            : input.groupByKey(1).filter(group -> ((Collection<?>) group._2()).size() == 3).keys();
    List<Long> got = new ArrayList<>();
    assertThat(
            growthOf(
                "reader.spills",
                () ->
                    got.addAll(
                        keys.mapPartitions(MemoryModelTest::keysWhileCountingSpills).collect())))
        .isEqualTo(1200);
    assertThat(sort ? got : got.stream().sorted().toList())
        .isEqualTo(
            LongStream.range(0, sort ? 24_000 : 8000).map(n -> sort ? n / 3 : n).boxed().toList());
    assertThat(SEEN.get()).isBetween(2L, 32L);
  }

  @Test
  void aTaskThatGetsNoMemorySpillsAtLeastFiveMegabytesAtATime() {
    spark = LocalSpark.withMemory(1);
    var sorted = records(spark, 5000, key -> noise(key, 10_000)).sortByKey(true, 1);
    assertThat(growthOf("reader.spills", () -> assertWhole(sorted, 5000, 10_000)))
        .isBetween(6L, 10L);
  }

  enum Dictionary {
    ONLY;

    @SuppressWarnings("ImmutableEnumChecker")
    final long[] words = new long[1 << 19];
  }

  @Test
  void recordsThatShareOneLargeObjectDoNotSpill() {
    spark = LocalSpark.withMemory(100);
    var input =
        records(spark, 200_000, key -> new Tuple2<>(key, new Tuple2<>(key, Dictionary.ONLY)));
    assertThat(
            growthOf(
                "reader.spills",
                () -> {
                  assertThat(input.sortByKey(true, 1).count()).isEqualTo(200_000);
                  assertThat(input.reduceByKey((first, second) -> first, 1).count())
                      .isEqualTo(200_000);
                }))
        .isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"writer.spills", "reader.spills"})
  void aSizeThresholdForcesSpills(String counter) {
    spark = LocalSpark.start("spark.shuffle.spill.maxSizeInBytesForSpillThreshold=8m");
    var input = records(spark, 4500, key -> noise(key, 10_000));
    assertThat(growthOf(counter, () -> assertWhole(input.sortByKey(true, 1), 4500, 10_000)))
        .isBetween(4L, 6L);
    assertThat(
            growthOf(
                counter,
                () ->
                    assertWhole(
                        input.groupByKey(1).mapValues(group -> group.iterator().next()),
                        4500,
                        10_000)))
        .isBetween(4L, 6L);
  }

  @Test
  void aSizeThresholdHoldsFromTheFirstLargeRecord() {
    spark = LocalSpark.start("spark.shuffle.spill.maxSizeInBytesForSpillThreshold=7m");
    var sorted = records(spark, 12, key -> noise(key, 4 << 20)).sortByKey(true, 1);
    assertThat(growthOf("reader.spills", () -> assertWhole(sorted, 12, 4 << 20))).isEqualTo(6);
  }

  @Test
  void aTinyThresholdDoesNotMakeTheBypassWriterSpillWithoutEnd() {
    spark = LocalSpark.start("spark.shuffle.spill.numElementsForceSpillThreshold=10");
    var written =
        records(spark, 50_000, key -> noise(key, 100)).partitionBy(new HashPartitioner(4));
    assertThat(growthOf("writer.spills", () -> assertWhole(written, 50_000, 100)))
        .isBetween(64L, 68L);
  }

  @Test
  void smallRecordsAfterLargeOnesAreSpilledInBatches() {
    spark = LocalSpark.start("spark.shuffle.spill.maxSizeInBytesForSpillThreshold=3m");
    var spilledBytes =
        records(spark, 200_000, key -> new Tuple2<>(key, new byte[key < 4 ? 2 << 20 : 0]))
            .sortByKey(true, 1)
            .mapPartitions(
                sorted -> List.of(TaskContext.get().taskMetrics().diskBytesSpilled()).iterator());
    // A stream for each record would add at least 42 bytes of LZ4's headers to each.
    assertThat(spilledBytes.first()).isBetween(100_000L, 200_000 * 15L);
  }

  /** Spark's sorting writer takes little more than the bytes of the records. */
  @ParameterizedTest
  @ValueSource(ints = {3, 9, 33})
  void aboveTheBypassThresholdTheWriterTakesAtMostAboutTwiceItsBytes(int recordsEach) {
    spark = LocalSpark.withMemory(400);
    long count = 2000L * recordsEach;
    var written =
        records(
            spark,
            count,
            key -> {
              SEEN.accumulateAndGet(taskMemory(), Math::max);
              return noise(key, 1000);
            });
    assertWhole(written.partitionBy(new HashPartitioner(2000)), count, 1000);
    assertThat(SEEN.get()).isBetween(1L, count * (recordsEach == 33 ? 2600 : 1900));
  }

  private static long liveHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  /** As SQL's operators do, the task keeps each input until it ends. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aFinishedReaderKeepsNothing(boolean combine) {
    spark = LocalSpark.start("spark.shuffle.spill.numElementsForceSpillThreshold=2");
    int readers = 1500;
    var input = records(spark, 3L * readers, key -> new Tuple2<>(key, key));
    var keys =
        combine
            ? input.groupByKey(readers).keys()
            : input.partitionBy(new HashPartitioner(readers)).keys();
    var keptBytes =
        keys.mapPartitions(
                reader -> {
                  TaskContext.get()
                      .addTaskCompletionListener(
                          (TaskCompletionListener)
                              ignored -> assertThat(reader.hasNext()).isFalse());
                  return reader;
                })
            .coalesce(1)
            .mapPartitions(
                all -> {
                  all.next();
                  long before = liveHeap();
                  all.forEachRemaining(key -> SEEN.incrementAndGet());
                  return List.of(liveHeap() - before, temporaryFiles()).iterator();
                })
            .collect();
    assertThat(SEEN.get()).isEqualTo(3 * readers - 1);
    assertThat(keptBytes.get(0) / readers).isLessThan(2000);
    assertThat(keptBytes.get(1)).isZero();
  }

  private static long temporaryFiles() throws IOException {
    File root = SparkEnv.get().blockManager().diskBlockManager().localDirs()[0];
    try (Stream<Path> files = Files.walk(root.toPath())) {
      return files.filter(file -> file.getFileName().toString().startsWith("temp_")).count();
    }
  }
}
