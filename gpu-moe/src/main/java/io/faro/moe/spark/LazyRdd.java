package io.faro.moe.spark;

import io.faro.spark.compat.ScalaCollections;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.Dependency;
import org.apache.spark.OneToOneDependency;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;
import scala.reflect.ClassTag;

/**
 * Another RDD, which is made only when a job needs it. Spark asks a relation for its RDD while it
 * plans, also for {@code explain}, and making the RDD of a query can run jobs.
 */
final class LazyRdd<T> extends RDD<T> implements Scala212Rdd {
  private static final long serialVersionUID = 1;

  private final transient Supplier<RDD<T>> maker;

  LazyRdd(SparkContext spark, ClassTag<T> type, Supplier<RDD<T>> maker) {
    super(spark.emptyRDD(type), type);
    this.maker = maker;
  }

  /** Spark keeps the first result, and sends it to the tasks. */
  @Override
  public Seq<Dependency<?>> getDependencies() {
    return ScalaCollections.iterator(
            List.<Dependency<?>>of(new OneToOneDependency<>(maker.get())).iterator())
        .toVector();
  }

  @Override
  public Partition[] getPartitions() {
    return firstParent(elementClassTag()).partitions();
  }

  @Override
  public Iterator<T> compute(Partition partition, TaskContext task) {
    return firstParent(elementClassTag()).iterator(partition, task);
  }
}
