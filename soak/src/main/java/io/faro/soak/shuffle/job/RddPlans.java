package io.faro.soak.shuffle.job;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Function1;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** The RDD operators. No result depends on the order in which blocks arrive. */
final class RddPlans {
  /** The maps that the first task of a barrier stage writes beyond its own. */
  static final int BARRIER_LEAD = 4;

  private interface BarrierBody
      extends Function1<
              scala.collection.Iterator<Integer>,
              scala.collection.Iterator<Tuple2<Object, Object>>>,
          Serializable {}

  private RddPlans() {}

  static JavaPairRDD<?, ?> of(ShuffleQuery query, JavaSparkContext context) {
    JavaPairRDD<Object, Object> input = query.input().rdd(context);
    HashPartitioner partitioner = new HashPartitioner(query.partitions());
    return switch (query.operator()) {
      case PARTITION_BY -> input.partitionBy(partitioner);
      case GROUP_BY_KEY -> withPlainKeys(input.groupByKey(partitioner));
      case COGROUP ->
          withPlainKeys(input.cogroup(query.input().otherSide().rdd(context), partitioner));
      case AGGREGATE_BY_KEY ->
          withPlainKeys(
              input.<List<Object>>aggregateByKey(
                  new ArrayList<>(),
                  partitioner,
                  (group, value) -> {
                    group.add(value);
                    return group;
                  },
                  (group, more) -> {
                    group.addAll(more);
                    return group;
                  }));
      case REDUCE_BY_KEY ->
          withPlainKeys(input.mapValues(Digest::hash).reduceByKey(partitioner, Long::sum));
      case SORT_BY_KEY ->
          input.sortByKey(Keys.Order.ASCENDING, query.input().seed() % 2 == 0, query.partitions());
      case SORT_WITHIN_PARTITIONS ->
          input.repartitionAndSortWithinPartitions(partitioner, Keys.Order.ASCENDING);
      case BARRIER -> barrier(query.input(), context).partitionBy(partitioner);
      default -> throw new IllegalArgumentException(query.operator() + " is no RDD operator");
    };
  }

  /**
   * The tuples (0.0, 1) and (-0.0, 1L) are equal, and their group gets the one that arrives first.
   * So each group's tuple is replaced by one that stands for all of them.
   */
  private static <V> JavaPairRDD<Object, V> withPlainKeys(JavaPairRDD<Object, V> groups) {
    return groups.mapToPair(
        group ->
            group._1() instanceof Tuple2<?, ?> key
                ? new Tuple2<>(
                    new Tuple2<>((Double) key._1() + 0.0, ((Number) key._2()).doubleValue()),
                    group._2())
                : group);
  }

  /**
   * The first task writes most of the input and waits, and only then do the others write. A writer
   * that waits for the first one's memory waits for ever.
   */
  private static JavaPairRDD<Object, Object> barrier(JobRecords input, JavaSparkContext context) {
    BarrierBody body =
        numbers -> {
          int task = numbers.next();
          List<Supplier<Iterator<Tuple2<Object, Object>>>> steps = new ArrayList<>();
          for (int i = 0; task == 0 && i <= BARRIER_LEAD; i++) {
            int map = i;
            steps.add(() -> input.of(map));
          }
          steps.add(RddPlans::meet);
          if (task != 0) {
            steps.add(() -> input.of(BARRIER_LEAD + task));
          }
          steps.add(RddPlans::meet);
          return CollectionConverters.asScala(steps.iterator())
              .flatMap(step -> CollectionConverters.asScala(step.get()));
        };
    ClassTag<Tuple2<Object, Object>> tag = ClassTag.apply(Tuple2.class);
    return JavaPairRDD.fromJavaRDD(
        JobRecords.tasks(context, input.maps() - BARRIER_LEAD)
            .rdd()
            .barrier()
            .mapPartitions(body, false, tag)
            .toJavaRDD());
  }

  private static Iterator<Tuple2<Object, Object>> meet() {
    BarrierTaskContext.get().barrier();
    return Collections.emptyIterator();
  }
}
