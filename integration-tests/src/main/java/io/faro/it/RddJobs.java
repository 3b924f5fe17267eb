package io.faro.it;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.spark.Aggregator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Every kind of RDD shuffle. */
final class RddJobs {
  static final int MAPS = 6;
  static final int REDUCERS = 5;
  static final int RECORDS = 60_000;

  /** A type that Kryo has not registered, and whose fields share an object. */
  static final class Visit implements Serializable {
    private static final long serialVersionUID = 1;
    final String page;
    final String samePage;
    final int[] clicks;

    Visit(long number) {
      page = "page " + number % 977;
      samePage = page;
      clicks = new int[(int) (number % 5)];
    }

    @Override
    public String toString() {
      return page + samePage + clicks.length;
    }
  }

  private RddJobs() {}

  static void addTo(Map<String, Function<SparkSession, String>> jobs) {
    jobs.put(
        "groupByKey",
        spark ->
            digest(numbers(spark, RECORDS, 1000).groupByKey(REDUCERS).mapValues(RddJobs::sum)));
    jobs.put(
        "smallOutputs",
        spark -> digest(numbers(spark, 600, 100).partitionBy(new HashPartitioner(REDUCERS))));
    jobs.put(
        "reduceByKey",
        spark -> digest(numbers(spark, RECORDS, 20_000).reduceByKey(Long::sum, REDUCERS)));
    jobs.put(
        "combineIntoLists",
        spark ->
            digest(
                numbers(spark, RECORDS, 300)
                    .mapToPair(
                        pair -> new Tuple2<>(pair._1() == 7 ? null : "key " + pair._1(), pair._2()))
                    .aggregateByKey(
                        new ArrayList<Long>(),
                        REDUCERS,
                        (list, value) -> {
                          list.add(value);
                          return list;
                        },
                        (list, other) -> {
                          list.addAll(other);
                          return list;
                        })
                    .mapValues(RddJobs::sum)));
    jobs.put(
        "sortStringsDescending",
        spark ->
            orderedDigest(
                numbers(spark, RECORDS, 1L << 40)
                    .mapToPair(pair -> new Tuple2<>("é" + pair._1(), 1))
                    .sortByKey(false, REDUCERS)));
    jobs.put("combineAndSort", RddJobs::combineAndSort);
    jobs.put(
        "join",
        spark ->
            digest(numbers(spark, RECORDS, 30_000).join(numbers(spark, 9000, 30_000), REDUCERS)));
    jobs.put(
        "objectsAndNulls",
        spark ->
            digest(
                numbers(spark, RECORDS, 50)
                    .mapToPair(
                        pair ->
                            new Tuple2<>(
                                pair._1() == 0 ? null : pair._1(),
                                pair._1() == 1 ? null : new Visit(pair._2() >>> 1)))
                    .partitionBy(new HashPartitioner(REDUCERS))));
    jobs.put(
        "javaSerializer",
        spark ->
            digest(
                wrap(
                    shuffled(numbers(spark, RECORDS, 1000))
                        .setSerializer(new JavaSerializer(spark.sparkContext().getConf())))));
    jobs.put(
        "empty",
        spark ->
            digest(numbers(spark, 0, 1).groupByKey(REDUCERS))
                + digest(
                    JavaSparkContext.fromSparkContext(spark.sparkContext())
                        .<Long>emptyRDD()
                        .mapToPair(n -> new Tuple2<>(n, n))
                        .partitionBy(new HashPartitioner(2))));
    jobs.put(
        "largeBlocks",
        spark ->
            digest(
                numbers(spark, 6 * MAPS, 1)
                    .mapValues(
                        seed -> {
                          byte[] noise = new byte[2 << 20];
                          new SplittableRandom(seed).nextBytes(noise);
                          return noise;
                        })
                    .partitionBy(new HashPartitioner(2))
                    .mapValues(Arrays::hashCode)));
    jobs.put(
        "hundredThousandPartitions",
        spark ->
            Arrays.stream(
                    numbers(spark, 10 * RECORDS, 1_000_000)
                        .partitionBy(new HashPartitioner(100_000))
                        .collectPartitions(new int[] {0, 1, 4095, 65_536, 99_999}))
                .map(records -> records.stream().map(Object::toString).sorted().toList())
                .toList()
                .toString());
  }

  static JavaPairRDD<Long, Long> numbers(SparkSession spark, int count, long keys) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(IntStream.range(0, MAPS).boxed().toList(), MAPS)
        .flatMapToPair(
            map ->
                new SplittableRandom(map)
                    .longs(count / MAPS)
                    .mapToObj(n -> new Tuple2<>(Math.floorMod(n, keys), n))
                    .iterator());
  }

  /** No operator of Spark's asks one shuffle for both, but its API allows that. */
  private static String combineAndSort(SparkSession spark) {
    return orderedDigest(
        wrap(
            shuffled(numbers(spark, RECORDS, 20_000))
                .setAggregator(
                    new Aggregator<>(
                        (scala.Function1<Long, Long> & Serializable) value -> value,
                        (scala.Function2<Long, Long, Long> & Serializable) Long::sum,
                        (scala.Function2<Long, Long, Long> & Serializable) Long::sum))
                .setMapSideCombine(true)
                .setKeyOrdering(
                    scala.math.Ordering$.MODULE$.comparatorToOrdering(
                        Comparator.<Long>naturalOrder()))));
  }

  private static ShuffledRDD<Long, Long, Long> shuffled(JavaPairRDD<Long, Long> pairs) {
    ClassTag<Long> tag = ClassTag$.MODULE$.apply(Long.class);
    return new ShuffledRDD<>(pairs.rdd(), new HashPartitioner(REDUCERS), tag, tag, tag);
  }

  private static JavaPairRDD<Long, Long> wrap(ShuffledRDD<Long, Long, Long> rdd) {
    ClassTag<Long> tag = ClassTag$.MODULE$.apply(Long.class);
    return JavaPairRDD.fromRDD(rdd, tag, tag);
  }

  static long sum(Iterable<Long> values) {
    return StreamSupport.stream(values.spliterator(), false).mapToLong(Long::longValue).sum();
  }

  private static String digest(JavaPairRDD<?, ?> records) {
    return digests(records).collect().toString();
  }

  /** Depends on which partition each record is in, and not on their order there. */
  static JavaRDD<String> digests(JavaPairRDD<?, ?> records) {
    return records
        .map(Object::toString)
        .glom()
        .map(lines -> lines.size() + ":" + lines.stream().sorted().toList().hashCode());
  }

  /** Depends on the order of all records, and not on where partitions end. */
  private static String orderedDigest(JavaPairRDD<?, ?> records) {
    List<String> lines = records.map(Object::toString).collect();
    return lines.size() + ":" + List.copyOf(lines).hashCode();
  }
}
