package io.faro.moe.spark;

import io.faro.moe.MoeConfig;
import io.faro.moe.backend.Encoding;
import io.faro.moe.cluster.RankPlacement;
import io.faro.spark.compat.ScalaCollections;
import io.faro.spark.driver.DriverEndpoint;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.Optional;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.TableScan;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.reflect.ClassTag$;

/**
 * A stage's result as a table, so that nothing runs before an action needs it.
 *
 * <p>The ranks are a barrier stage between two shuffles. The first gives each rank a share of any
 * number of partitions. The second lets Spark take only some partitions, as {@code limit} does, and
 * run the ranks again. Both go by a hash of the input row, which is the same in every attempt.
 */
final class MoeRelation extends BaseRelation implements TableScan {
  private final Dataset<Row> input;
  private final RowPlan plan;
  private final int askedRanks;
  private final MoeConfig shape;
  private final LayerSource layer;
  private final MoeMetrics metrics;
  private @Nullable RDD<InternalRow> rows;

  /** {@code shape} is for one rank, and {@code askedRanks} is 0 for the default. */
  MoeRelation(
      Dataset<Row> input,
      RowPlan plan,
      int askedRanks,
      MoeConfig shape,
      LayerSource layer,
      MoeMetrics metrics) {
    this.input = input;
    this.plan = plan;
    this.askedRanks = askedRanks;
    this.shape = shape;
    this.layer = layer;
    this.metrics = metrics;
  }

  @Override
  public SQLContext sqlContext() {
    return input.sparkSession().sqlContext();
  }

  @Override
  public StructType schema() {
    return plan.output();
  }

  /** The rows are in Spark's internal form, in spite of {@link #buildScan}'s type. */
  @Override
  public boolean needConversion() {
    return false;
  }

  @Override
  @SuppressWarnings("unchecked")
  public synchronized RDD<Row> buildScan() {
    if (rows == null) {
      rows =
          new LazyRdd<>(
              input.sparkSession().sparkContext(),
              ClassTag$.MODULE$.apply(InternalRow.class),
              this::startRanks);
    }
    return (RDD<Row>) (RDD<?>) rows;
  }

  private RDD<InternalRow> startRanks() {
    SparkContext spark = input.sparkSession().sparkContext();
    // The ranks meet there and get their secret, also where Faro is not the shuffle manager.
    var unused = DriverEndpoint.of(spark.env());
    RankPlacement placement = new RankPlacement(spark, true);
    int ranks = placement.ranks(askedRanks, shape.experts());
    MoeConfig config =
        MoeConfig.of(
            ranks, shape.experts(), shape.topK(), shape.hidden(), shape.capacity(), shape.type());
    return build(
        new Rank(plan, config, layer, metrics),
        placement.profileFor(ranks),
        input.queryExecution().toRdd());
  }

  /** Static, so that no task's closure takes the relation along. */
  private static RDD<InternalRow> build(
      Rank rank, Optional<ResourceProfile> profile, RDD<InternalRow> source) {
    RowPlan plan = rank.plan();
    MoeConfig config = rank.config();
    JavaPairRDD<Integer, InternalRow> checked =
        source
            .toJavaRDD()
            .mapPartitionsToPair(
                all -> {
                  UnsafeProjection flatten = UnsafeProjection.create(plan.input());
                  return IteratorUtils.transformedIterator(
                      all,
                      row -> {
                        UnsafeRow flat =
                            (row instanceof UnsafeRow already ? already : flatten.apply(row))
                                .copy();
                        plan.check(flat);
                        return new Tuple2<Integer, InternalRow>(RowPlan.hashOf(flat), flat);
                      });
                });
    RDD<Tuple2<Integer, InternalRow>> results =
        shuffle(checked, config.ranks(), plan.input())
            .barrier()
            .mapPartitions(rank, false, checked.classTag());
    profile.ifPresent(results::withResources);
    Encoding type = Encoding.valueOf(config.type().name());
    return shuffle(
            JavaPairRDD.fromJavaRDD(results.toJavaRDD()),
            Math.max(config.ranks(), source.getNumPartitions()),
            plan.output())
        .toJavaRDD()
        .map(row -> plan.unpack(row, type))
        .rdd();
  }

  /** Spark SQL's serialiser drops the keys, and needs no class registered with Kryo. */
  private static RDD<InternalRow> shuffle(
      JavaPairRDD<Integer, InternalRow> keyed, int partitions, StructType schema) {
    return new ShuffledRDD<Integer, InternalRow, InternalRow>(
            keyed.rdd(),
            new HashPartitioner(partitions),
            keyed.kClassTag(),
            keyed.vClassTag(),
            keyed.vClassTag())
        .setSerializer(new UnsafeRowSerializer(schema.fields().length, null))
        .toJavaRDD()
        .map(Tuple2::_2)
        .rdd();
  }

  private record Rank(RowPlan plan, MoeConfig config, LayerSource layer, MoeMetrics metrics)
      implements scala.Function1<
              scala.collection.Iterator<InternalRow>,
              scala.collection.Iterator<Tuple2<Integer, InternalRow>>>,
          Serializable {
    @Override
    public scala.collection.Iterator<Tuple2<Integer, InternalRow>> apply(
        scala.collection.Iterator<InternalRow> share) {
      Iterator<UnsafeRow> source =
          new Iterator<>() {
            @Override
            public boolean hasNext() {
              return share.hasNext();
            }

            @Override
            public UnsafeRow next() {
              return (UnsafeRow) share.next();
            }
          };
      try {
        return ScalaCollections.iterator(new RankRows(source, plan, config, layer, metrics));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
