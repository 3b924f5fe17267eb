package io.faro.shuffle.memory;

import static io.faro.shuffle.LocalSpark.growthOf;
import static io.faro.shuffle.LocalSpark.records;
import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.LocalSpark;
import io.faro.spark.memory.MemoryGrant;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** How much memory writers and readers hold. */
class MemoryUseTest extends InRealTasks {
  /** A task that holds execution memory halves its neighbour's share, and may wait for it. */
  @Test
  void whereSparkBypassesSortingTheWriterTakesNoScarceMemoryAndEvictsNothing() {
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
  void anOutputThatFitsIdleMemoryIsNotSpilled() {
    spark = LocalSpark.withMemory(400, "spark.executor.cores=1", "spark.faro.buffers.max=16m");
    var fitting =
        records(spark, 6000, key -> noise(key, 10_000)).partitionBy(new HashPartitioner(10));
    assertThat(growthOf("writer.spills", () -> assertWhole(fitting, 6000, 10_000))).isZero();
    var larger =
        records(
                spark,
                20_000,
                key -> {
                  SEEN.accumulateAndGet(taskMemory(), Math::max);
                  return noise(key, 10_000);
                })
            .partitionBy(new HashPartitioner(10));
    assertThat(growthOf("writer.spills", () -> assertWhole(larger, 20_000, 10_000))).isEqualTo(1);
    assertThat(SEEN.get()).isBetween(80L << 20, (400L << 20) / 3);
  }

  @Test
  void norIsOneBesideAnOperatorThatHoldsMemory() {
    spark = LocalSpark.withMemory(400, "spark.executor.cores=1", "spark.faro.buffers.max=16m");
    var written =
        records(
                spark,
                6000,
                key -> {
                  if (key == 0) {
                    MemoryGrant sort = new MemoryGrant(TaskContext.get().taskMemoryManager(), 0);
                    TaskContext.get()
                        .addTaskCompletionListener((TaskCompletionListener) ended -> sort.close());
                    assertThat(sort.covers(100 << 20)).isTrue();
                  }
                  return noise(key, 10_000);
                })
            .partitionBy(new HashPartitioner(10));
    assertThat(growthOf("writer.spills", () -> assertWhole(written, 6000, 10_000))).isZero();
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
