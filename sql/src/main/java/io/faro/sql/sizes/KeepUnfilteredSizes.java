package io.faro.sql.sizes;

import io.faro.sql.compat.Trees;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.MapOutputStatistics;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.optimizer.InjectRuntimeFilter;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.NO_BROADCAST_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/**
 * Has adaptive execution plan as if no join filter had dropped a row. A partial aggregate counts as
 * a filter here.
 *
 * <p>A filter shrinks the shuffles before its join, but the join's result stays as large as it was.
 * Going by the shrunken sizes, Spark would give all the work on that result to one task. Or it
 * would broadcast a side, which loses the merge join's order and leaves a table on the driver.
 */
public final class KeepUnfilteredSizes {
  /**
   * The subqueries of the filters whose rows would have come as far as some join.
   *
   * @param partly also those that have dropped some such rows, beside others that an earlier join
   *     drops anyway
   */
  private record Filters(Set<ExprId> wholly, Set<ExprId> partly) {
    Filters and(Filters other) {
      return new Filters(union(wholly, other.wholly), union(partly, other.partly));
    }

    private static Set<ExprId> union(Set<ExprId> some, Set<ExprId> others) {
      return Stream.concat(some.stream(), others.stream()).collect(Collectors.toSet());
    }
  }

  private static final TreeNodeTag<Filters> FILTERS = new TreeNodeTag<>("faro.filters");

  /** Smaller blocks say too little about how well all rows would have compressed. */
  private static final long LEAST_TELLING_BLOCK = 2048;

  private static final double USUAL_COMPRESSION = 0.6;

  /** A shuffle's sizes with those of the dropped rows, which would have been spread evenly. */
  private static final class Unfiltered extends MapOutputStatistics {
    final double growth;

    Unfiltered(MapOutputStatistics filtered, long addedToEach, double growth) {
      super(
          filtered.shuffleId(),
          LongStream.of(filtered.bytesByPartitionId()).map(bytes -> bytes + addedToEach).toArray());
      this.growth = growth;
    }
  }

  private KeepUnfilteredSizes() {}

  /** Notes that all the rows that a filter drops would have come as far as this new node. */
  public static void upTo(LogicalPlan join, ExprId filter) {
    note(join, new Filters(Set.of(filter), Set.of(filter)));
  }

  /** The same for some of the rows. */
  public static void partlyUpTo(LogicalPlan join, ExprId filter) {
    note(join, new Filters(Set.of(), Set.of(filter)));
  }

  private static void note(LogicalPlan join, Filters filters) {
    join.setTagValue(FILTERS, Trees.tag(join, FILTERS).map(filters::and).orElse(filters));
  }

  public static LogicalPlan in(LogicalPlan plan) {
    return rewrite(plan, new Filters(Set.of(), Set.of()));
  }

  /** {@code pending} are the filters whose join lies above. */
  private static LogicalPlan rewrite(LogicalPlan plan, Filters pending) {
    Filters filters = Trees.tag(plan, FILTERS).map(pending::and).orElse(pending);
    if (plan instanceof LogicalQueryStage && !filters.partly().isEmpty()) {
      shuffles(plan).forEach(stage -> restore(stage, filters));
    }
    LogicalPlan done = plan.mapChildren(child -> rewrite(child, filters));
    if (!(done instanceof Join join) || filters.partly().isEmpty()) {
      return done;
    }
    JoinHint hint = new JoinHint(hintFor(join, 0), hintFor(join, 1));
    if (hint.equals(join.hint())) {
      return join;
    }
    Join hinted = new Join(join.left(), join.right(), join.joinType(), join.condition(), hint);
    hinted.copyTagsFrom(join);
    return hinted;
  }

  /** The finished shuffles that a plan reads. */
  private static Stream<ShuffleQueryStageExec> shuffles(LogicalPlan plan) {
    return Trees.descendants(plan).stream()
        .filter(LogicalQueryStage.class::isInstance)
        .flatMap(stage -> Trees.descendants(((LogicalQueryStage) stage).physicalPlan()).stream())
        .filter(ShuffleQueryStageExec.class::isInstance)
        .map(ShuffleQueryStageExec.class::cast)
        .filter(stage -> stage.isMaterialized() && stage.mapStats().isDefined());
  }

  /** Only planning reads these sizes. Tasks ask Spark's tracker for the real ones. */
  private static void restore(ShuffleQueryStageExec stage, Filters filters) {
    MapOutputStatistics filtered = stage.mapStats().get();
    if (filtered instanceof Unfiltered) {
      return;
    }
    Statistics rows = stage.getRuntimeStatistics();
    double most = Growth.of(stage, filters.partly()).atMost(rows.rowCount().get().doubleValue());
    if (most == 1) {
      return;
    }
    long[] sizes = filtered.bytesByPartitionId();
    double bytes = (double) LongStream.of(sizes).sum();
    if (bytes < (double) LEAST_TELLING_BLOCK * stage.shuffle().numMappers() * sizes.length
        || stage.plan().supportsColumnar()) {
      // Comet counts the padding of each tiny batch.
      double raw =
          stage.plan().supportsColumnar()
              ? rows.rowCount().get().doubleValue() * stage.schema().defaultSize()
              : rows.sizeInBytes().doubleValue();
      bytes = Math.min(bytes, USUAL_COMPRESSION * raw);
    }
    // In doubt, there is enough for a task on every core.
    double forAllCores =
        (double) stage.sparkContext().defaultParallelism()
            * (Long) SQLConf.get().getConf(SQLConf.COALESCE_PARTITIONS_MIN_PARTITION_SIZE());
    double likely = Growth.of(stage, filters.wholly()).likely();
    double full = Math.max(bytes * likely, Math.min(bytes * most, forAllCores));
    long addedToEach = (long) ((full - bytes) / sizes.length);
    stage.resultOption().set(Option.apply(new Unfiltered(filtered, addedToEach, most)));
  }

  /** Forbids the broadcast of a side that Spark would not have chosen at its full size. */
  private static Option<HintInfo> hintFor(Join join, int child) {
    Option<HintInfo> given = child == 0 ? join.hint().leftHint() : join.hint().rightHint();
    LogicalPlan side = child == 0 ? join.left() : join.right();
    LogicalPlan other = child == 0 ? join.right() : join.left();
    if (given.isDefined()
        || growth(side) == 1
        || !InjectRuntimeFilter.canBroadcastBySize(side, SQLConf.get())) {
      return given;
    }
    boolean otherIsSmaller =
        (child == 0
                ? InjectRuntimeFilter.canBuildBroadcastRight(join.joinType())
                : InjectRuntimeFilter.canBuildBroadcastLeft(join.joinType()))
            && InjectRuntimeFilter.canBroadcastBySize(other, SQLConf.get())
            && fullBytes(other) < fullBytes(side);
    Option<Object> adaptive =
        SQLConf.get().getConf(SQLConf.ADAPTIVE_AUTO_BROADCASTJOIN_THRESHOLD());
    long mostBytes =
        adaptive.isDefined() ? (Long) adaptive.get() : SQLConf.get().autoBroadcastJoinThreshold();
    return otherIsSmaller || fullBytes(side) > (double) mostBytes
        ? Option.apply(new HintInfo(Option.apply(NO_BROADCAST_HASH$.MODULE$)))
        : given;
  }

  private static double fullBytes(LogicalPlan side) {
    return growth(side) * side.stats().sizeInBytes().doubleValue();
  }

  private static double growth(LogicalPlan side) {
    return shuffles(side)
        .mapToDouble(stage -> stage.mapStats().get() instanceof Unfiltered sizes ? sizes.growth : 1)
        .max()
        .orElse(1);
  }
}
