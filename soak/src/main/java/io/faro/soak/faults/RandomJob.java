package io.faro.soak.faults;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import scala.Tuple2;

/**
 * A job whose shape and data follow from a seed. Its answer is a sum of hashes of records, which
 * {@link #knownAnswer} works out without Spark.
 */
record RandomJob(long seed, Kind kind, int maps, int reducers, int recordsPerMap, long keys)
    implements Serializable {
  /** While this local property is set, the first attempt of each last task fails in mid-read. */
  static final String FAIL_TASKS = "soak.failTasks";

  enum Kind {
    MOVE,
    SORT,
    REDUCE,
    GROUP,
    JOIN,
    SQL,
    /** Its records are dealt out in the order of their arrival, so its stages are indeterminate. */
    DEALT
  }

  static RandomJob of(long seed, boolean mayBeIndeterminate) {
    SplittableRandom random = new SplittableRandom(seed);
    return new RandomJob(
        seed,
        mayBeIndeterminate && random.nextInt(3) == 0
            ? Kind.DEALT
            : Kind.values()[random.nextInt(Kind.values().length - 1)],
        random.nextInt(1, 7),
        random.nextInt(2, 7),
        random.nextInt(1, 2 << random.nextInt(6, 15)),
        random.nextLong(1, 2L << random.nextInt(1, 20)));
  }

  private Stream<Tuple2<Long, Long>> records(int map) {
    return new SplittableRandom(seed + map)
        .longs(recordsPerMap, 0, 1L << 40)
        .mapToObj(n -> new Tuple2<>(n % keys, n));
  }

  private static long hash(long key, long value) {
    return new SplittableRandom(key * 0x9E3779B97F4A7C15L + value).nextLong();
  }

  long knownAnswer() {
    List<Tuple2<Long, Long>> all = IntStream.range(0, maps).boxed().flatMap(this::records).toList();
    Map<Long, Long> sums =
        all.stream().collect(Collectors.toMap(Tuple2::_1, Tuple2::_2, Long::sum));
    return switch (kind) {
      case MOVE, SORT, DEALT -> all.stream().mapToLong(pair -> hash(pair._1(), pair._2())).sum();
      case JOIN ->
          all.stream()
              .mapToLong(pair -> hash(pair._1(), pair._2() + sums.getOrDefault(pair._1(), 0L)))
              .sum();
      case REDUCE, GROUP, SQL ->
          sums.entrySet().stream().mapToLong(sum -> hash(sum.getKey(), sum.getValue())).sum();
    };
  }

  /** One part of the answer for each reducer. Running it again reads the same shuffle again. */
  JavaRDD<Long> plan(SparkSession spark) {
    JavaPairRDD<Long, Long> input =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
            .flatMapToPair(map -> records(map).iterator());
    HashPartitioner partitioner = new HashPartitioner(reducers);
    JavaPairRDD<Long, Long> output =
        switch (kind) {
          case MOVE -> input.partitionBy(partitioner);
          case DEALT -> input.partitionBy(partitioner).repartition(maps + 1);
          case SORT -> input.repartitionAndSortWithinPartitions(partitioner);
          case REDUCE -> input.reduceByKey(partitioner, Long::sum);
          case GROUP ->
              input
                  .groupByKey(partitioner)
                  .mapValues(
                      values ->
                          StreamSupport.stream(values.spliterator(), false).reduce(0L, Long::sum));
          case JOIN ->
              input
                  .join(input.reduceByKey(partitioner, Long::sum), partitioner)
                  .mapValues(both -> both._1() + both._2());
          case SQL ->
              spark
                  .createDataset(input.rdd(), Encoders.tuple(Encoders.LONG(), Encoders.LONG()))
                  .repartition(reducers, functions.col("_1"))
                  .groupBy("_1")
                  .sum("_2")
                  .javaRDD()
                  .mapToPair(row -> new Tuple2<>(row.getLong(0), row.getLong(1)));
        };
    return output.mapPartitions(pairs -> List.of(digest(pairs)).iterator());
  }

  private long digest(Iterator<Tuple2<Long, Long>> pairs) {
    TaskContext task = TaskContext.get();
    long digest = 0;
    for (long lastKey = 0; pairs.hasNext(); ) {
      Tuple2<Long, Long> pair = pairs.next();
      if (task.getLocalProperty(FAIL_TASKS) != null && task.attemptNumber() == 0) {
        throw new IllegalStateException("An injected failure");
      }
      boolean outOfOrder = kind == Kind.SORT && pair._1() < lastKey;
      digest += hash(pair._1(), pair._2()) + (outOfOrder ? 1 : 0);
      lastKey = pair._1();
    }
    return digest;
  }
}
