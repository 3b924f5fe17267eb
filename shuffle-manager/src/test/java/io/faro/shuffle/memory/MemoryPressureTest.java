package io.faro.shuffle.memory;

import static io.faro.shuffle.LocalSpark.growthOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.faro.shuffle.LocalSpark;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** Real tasks whose records do not fit the 20 MiB that Spark grants. */
class MemoryPressureTest {
  private static final int RECORDS = 600_000;
  private static final int KEYS = 200_000;
  private static JavaSparkContext spark;

  @BeforeAll
  static void start() {
    spark = LocalSpark.withMemory(20, "spark.master=local[1]", "spark.faro.buffers.max=16m");
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  /** Every key comes three times, with the values key, key + KEYS and key + 2 * KEYS. */
  private static JavaPairRDD<Long, Long> records() {
    return spark
        .parallelize(List.of(0), 1)
        .flatMapToPair(
            ignored ->
                LongStream.range(0, RECORDS)
                    .map(n -> n * 7919 % RECORDS)
                    .mapToObj(n -> new Tuple2<>(n % KEYS, n))
                    .iterator());
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 300})
  void theWriterSpills(int partitions) {
    JavaPairRDD<Long, long[]> wide =
        records().mapValues(n -> new SplittableRandom(n).longs(8).toArray());
    long expected = wide.map(record -> record._1() * record._2()[7]).fold(0L, Long::sum);
    assertThat(
            growthOf(
                "writer.spills",
                () ->
                    assertThat(
                            wide.partitionBy(new HashPartitioner(partitions))
                                .map(record -> record._1() * record._2()[7])
                                .fold(0L, Long::sum))
                        .isEqualTo(expected)))
        .isPositive();
  }

  @Test
  void theSorterSpills() {
    assertThat(
            growthOf(
                "reader.spills",
                () ->
                    assertThat(records().sortByKey(true, 1).keys().collect())
                        .isEqualTo(LongStream.range(0, RECORDS).map(n -> n / 3).boxed().toList())))
        .isPositive();
  }

  @Test
  void combiningOverflowsOnBothSides() {
    AtomicLong written = new AtomicLong();
    AtomicLong spilled = new AtomicLong();
    spark
        .sc()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd end) {
                written.addAndGet(end.taskMetrics().shuffleWriteMetrics().recordsWritten());
                spilled.addAndGet(end.taskMetrics().diskBytesSpilled());
              }
            });
    JavaPairRDD<Long, long[]> sums =
        records()
            .mapValues(n -> Arrays.copyOf(new long[] {n}, 16))
            .reduceByKey((a, b) -> Arrays.copyOf(new long[] {a[0] + b[0]}, 16), 1);
    assertThat(sums.map(sum -> sum._2()[0] == 3 * sum._1() + 3L * KEYS).countByValue())
        .isEqualTo(Map.of(true, (long) KEYS));
    await().until(() -> written.get() > KEYS && spilled.get() > 0);
  }

  @Test
  void recordsThatAreBeingReadGiveWayToAnotherConsumer() {
    JavaRDD<Long> keys =
        records()
            .filter(record -> record._2() < 100_000)
            .reduceByKey(Long::sum, 1)
            .keys()
            .mapPartitions(
                rest -> {
                  long first = rest.next();
                  LocalSpark.askForAllMemory(TaskContext.get());
                  List<Long> all = new ArrayList<>(List.of(first));
                  rest.forEachRemaining(all::add);
                  return all.iterator();
                });
    assertThat(
            growthOf(
                "reader.spills",
                () ->
                    assertThat(keys.collect().stream().sorted().toList())
                        .isEqualTo(LongStream.range(0, 100_000).boxed().toList())))
        .isEqualTo(1);
  }
}
