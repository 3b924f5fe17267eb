package io.faro.sql.join;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.conf.SqlRule;
import io.faro.sql.plan.Guard;
import io.faro.sql.plan.RowOrder;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.CollapseCodegenStages;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.CartesianProductExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Just before a stage runs, saves the sort of a merge join's larger side.
 *
 * <pre>
 * HashAggregate                  HashAggregate
 * +- SortMergeJoin               +- ShuffledHashJoin
 *    :- Sort                 =>     :- large shuffle
 *    :  +- large shuffle            +- Sort
 *    +- Sort                           +- small shuffle
 *       +- small shuffle
 * </pre>
 *
 * The smaller side stays sorted, so that the rows of a hot key lie side by side in the table. The
 * rows must go straight into an aggregate. Any other parent may need their order, and generated
 * code would hold all partners of one row in memory for it.
 */
public final class UseHashJoins {
  /** Below this, the sort costs next to nothing. */
  private static final long LEAST_ROWS = 250_000;

  /** A row costs more in a table than in a sort, so the other side must have this many for each. */
  private static final long LEAST_ROWS_FOR_EACH_BUILT = 3;

  /** These pass each row on at once, and need no order. */
  private static final List<Class<?>> PIPELINED =
      List.of(ProjectExec.class, FilterExec.class, ExpandExec.class, BroadcastHashJoinExec.class);

  private final SparkContext context;
  private final boolean forced;

  /** By this stage's hash joins so far. */
  private long takenBytes;

  private UseHashJoins(SparkContext context, boolean forced) {
    this.context = context;
    this.forced = forced;
  }

  public static SparkPlan in(SparkPlan stage, SparkContext context) {
    SQLConf session = SQLConf.get();
    if (!stage.exists(operator -> permitOf(operator).isPresent())
        || !SqlRule.HASH_JOINS.isOn(session)) {
      return stage;
    }
    UseHashJoins rule = new UseHashJoins(context, SqlRule.HASH_JOINS.isForced(session));
    return Guard.orElse(stage, () -> rule.rewrite(stage, List.of()));
  }

  private static Optional<AllowHashJoins.Permit> permitOf(SparkPlan operator) {
    return operator instanceof BaseJoinExec && operator.logicalLink().isDefined()
        ? Trees.tag(operator.logicalLink().get(), AllowHashJoins.PERMIT)
        : Optional.empty();
  }

  /** {@code above} has the operator's parent first, and the top of the stage last. */
  private SparkPlan rewrite(SparkPlan plan, List<SparkPlan> above) {
    List<SparkPlan> path = Stream.concat(Stream.of(plan), above.stream()).toList();
    SparkPlan done = plan.mapChildren(child -> rewrite(child, path));
    Optional<AllowHashJoins.Permit> permit = permitOf(plan);
    if (permit.isEmpty()) {
      return done;
    } else if (done instanceof SortMergeJoinExec join) {
      return replace(join, path, permit.get());
    }
    permit.get().place().declined("Spark has already chosen a join that needs no sort");
    return done;
  }

  private SparkPlan replace(
      SortMergeJoinExec join, List<SparkPlan> path, AllowHashJoins.Permit permit) {
    Optional<JoinInput> left = JoinInput.of(join, 0);
    Optional<JoinInput> right = JoinInput.of(join, 1);
    if (left.isEmpty() || right.isEmpty()) {
      permit.place().declined("a side does not come straight from a shuffle");
      return join;
    }
    int smaller = left.get().bytes() < right.get().bytes() ? 0 : 1;
    JoinInput built = (smaller == 0 ? left : right).get();
    JoinInput streamed = (smaller == 0 ? right : left).get();
    Optional<String> obstacle =
        whyNotWorthwhile(built, streamed)
            .or(built::whyNotBuilt)
            .or(() -> whyNotBelow(path, Operators.asHashJoin(join, smaller), permit.order()))
            .or(() -> whyNoRoom(built));
    if (obstacle.isPresent()) {
      permit.place().declined(obstacle.get());
      return join;
    }
    permit
        .place()
        .fired(
            String.format(
                Locale.ROOT,
                "the smaller side's %,d rows fit in memory, so the other's %,d need no sort",
                built.rows(),
                streamed.rows()));
    return Operators.asHashJoin(join, smaller);
  }

  private Optional<String> whyNotWorthwhile(JoinInput built, JoinInput streamed) {
    if (!forced && streamed.rows() < LEAST_ROWS) {
      return Optional.of("it has too few rows for their sort to matter");
    }
    return !forced && streamed.rows() < LEAST_ROWS_FOR_EACH_BUILT * built.rows()
        ? Optional.of("neither side is much smaller than the other")
        : Optional.empty();
  }

  private static Optional<String> whyNotBelow(
      List<SparkPlan> path, SparkPlan hashing, RowOrder order) {
    int consumer = 1;
    SparkPlan pipeline = hashing;
    for (; consumer < path.size(); consumer++) {
      SparkPlan operator = path.get(consumer);
      pipeline = withChild(operator, path.get(consumer - 1), pipeline);
      if (PIPELINED.stream().noneMatch(type -> type.isInstance(operator))) {
        break;
      }
    }
    if (!(pipeline instanceof HashAggregateExec) || buffersRows(pipeline, hashing)) {
      return Optional.of("its rows do not go straight into a hash aggregate");
    }
    List<SparkPlan> rest = path.subList(consumer + 1, path.size());
    if (order.visibility() == RowOrder.Visibility.IN_TIES
        && (rest.isEmpty() || !(rest.get(0) instanceof ShuffleExchangeExec))) {
      return Optional.of("the order of its rows would show in " + order.observer());
    }
    // Spark frees a table only when its task ends.
    return rest.stream()
            .anyMatch(each -> each instanceof CoalesceExec || each instanceof CartesianProductExec)
        ? Optional.of("one task would hold the tables of several partitions")
        : Optional.empty();
  }

  @SuppressWarnings("ReferenceEquality")
  private static SparkPlan withChild(SparkPlan parent, SparkPlan old, SparkPlan child) {
    return parent.mapChildren(each -> each == old ? child : each);
  }

  /** Whether generated code would have the join, and end before it reaches the aggregate. */
  private static boolean buffersRows(SparkPlan aggregate, SparkPlan join) {
    SparkPlan compiled = new CollapseCodegenStages(new AtomicInteger()).apply(aggregate);
    return Trees.descendants(compiled).stream()
        .skip(1)
        .anyMatch(
            code ->
                code instanceof WholeStageCodegenExec && code.exists(join.getClass()::isInstance));
  }

  /** If there is room, it is taken. */
  private Optional<String> whyNoRoom(JoinInput built) {
    TaskMemory memory = TaskMemory.of(context);
    long neededBytes = built.table().peakBytes(memory.pageBytes());
    if (neededBytes > memory.forTables() - takenBytes) {
      return Optional.of(
          "a table of the smaller side may take %d MB, and a task can count on %d MB"
              .formatted(neededBytes >> 20, Math.max(0, memory.forTables() - takenBytes) >> 20));
    }
    takenBytes += neededBytes;
    return Optional.empty();
  }
}
