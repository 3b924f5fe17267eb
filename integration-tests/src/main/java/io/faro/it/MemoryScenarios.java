package io.faro.it;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.udf;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import scala.Function1;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** Jobs that stock Spark just passes in local mode, with two threads and {@link #HEAP}. */
final class MemoryScenarios {
  static final String HEAP = "640m";
  private static final int RECORD_BYTES = 16 << 10;
  private static final int PARTITIONS = 6;

  private static final CountDownLatch NEIGHBOUR_HAS_WRITTEN = new CountDownLatch(1);
  private static final CountDownLatch JOIN_HAS_ENDED = new CountDownLatch(1);

  private interface BarrierBody
      extends Function1<
              scala.collection.Iterator<Integer>, scala.collection.Iterator<Tuple2<Long, byte[]>>>,
          Serializable {}

  private MemoryScenarios() {}

  private static byte[] noise(long seed, int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  private static Iterator<Tuple2<Long, byte[]>> records(long count) {
    return LongStream.range(0, count)
        .mapToObj(key -> new Tuple2<>(key, noise(key, RECORD_BYTES)))
        .iterator();
  }

  /** Each step starts only when the writer has taken all records of the one before. */
  private static scala.collection.Iterator<Tuple2<Long, byte[]>> inSteps(
      List<Supplier<Iterator<Tuple2<Long, byte[]>>>> steps) {
    return CollectionConverters.asScala(steps.iterator())
        .flatMap(step -> CollectionConverters.asScala(step.get()));
  }

  private static Iterator<Tuple2<Long, byte[]>> barrier() {
    BarrierTaskContext.get().barrier();
    return Collections.emptyIterator();
  }

  /** One task writes as much as the execution memory holds, then waits while the other writes. */
  static String writersAtABarrier(Scenario scenario) {
    BarrierBody body =
        sizes -> {
          int count = sizes.next();
          return inSteps(
              BarrierTaskContext.get().partitionId() == 0
                  ? List.of(
                      () -> records(count), MemoryScenarios::barrier, MemoryScenarios::barrier)
                  : List.of(
                      MemoryScenarios::barrier, () -> records(count), MemoryScenarios::barrier));
        };
    ClassTag<Tuple2<Long, byte[]>> tag = ClassTag.apply(Tuple2.class);
    var tasks = scenario.context.parallelize(List.of(11_000, 4000), 2).rdd().barrier();
    return Long.toString(
        JavaPairRDD.fromJavaRDD(tasks.mapPartitions(body, false, tag).toJavaRDD())
            .partitionBy(new HashPartitioner(PARTITIONS))
            .count());
  }

  private static Iterator<Tuple2<Long, byte[]>> waitForTheJoin() {
    NEIGHBOUR_HAS_WRITTEN.countDown();
    await(JOIN_HAS_ENDED);
    return Collections.emptyIterator();
  }

  private static void await(CountDownLatch latch) {
    try {
      Scenario.require(latch.await(3, TimeUnit.MINUTES), "the other job got there");
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  /** The join's table needs more than half of the execution memory, and cannot spill. */
  static String hashJoinBesideAWriter(Scenario scenario) throws Exception {
    JavaFutureAction<Long> neighbour =
        scenario
            .context
            .parallelize(List.of(500), 1)
            .flatMapToPair(
                count ->
                    CollectionConverters.asJava(
                        inSteps(List.of(() -> records(count), MemoryScenarios::waitForTheJoin))))
            .partitionBy(new HashPartitioner(PARTITIONS))
            .countAsync();
    await(NEIGHBOUR_HAS_WRITTEN);
    try {
      Dataset<Row> table =
          scenario
              .spark
              .range(0, 65_000, 1, 1)
              .selectExpr("concat('k', id) as k", "rpad(string(id), 2000, 'x') as v");
      Dataset<Row> probes = scenario.spark.range(0, 300, 1, 2).selectExpr("concat('k', id) as k");
      long joined =
          probes
              .repartition(1, col("k"))
              .join(table.repartition(1, col("k")).hint("shuffle_hash"), "k")
              .selectExpr("sum(length(v))")
              .first()
              .getLong(0);
      JOIN_HAS_ENDED.countDown();
      return joined + " " + neighbour.get();
    } finally {
      JOIN_HAS_ENDED.countDown();
    }
  }

  /** The heap has room for the copies of a row that stock Spark holds, and for none beyond. */
  static String hugeRows(Scenario scenario) {
    var blob =
        udf((UDF1<Long, byte[]>) id -> noise(id, 130 << 20), DataTypes.BinaryType)
            .asNondeterministic();
    return Long.toString(
        scenario
            .spark
            .range(0, 2, 1, 1)
            .withColumn("blob", blob.apply(col("id")))
            .repartition(1, col("id"))
            .selectExpr("sum(length(blob))")
            .first()
            .getLong(0));
  }

  /** After 300 empty records come 900 MB, which compress to almost nothing. */
  static String sortOfGrowingRecords(Scenario scenario) {
    List<Long> keys =
        scenario
            .context
            .parallelize(LongStream.range(0, 2100).boxed().toList(), 1)
            .mapToPair(n -> new Tuple2<>(n * 11 % 2100, new byte[n < 300 ? 0 : 512 << 10]))
            .sortByKey(true, 1)
            .keys()
            .collect();
    return keys.size()
        + (Arrays.equals(keys.toArray(), keys.stream().sorted().toArray()) ? " sorted" : "");
  }
}
