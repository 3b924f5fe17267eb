package io.faro.sql.window;

import static io.faro.sql.rule.Outcome.declined;
import static io.faro.sql.rule.Outcome.fired;

import io.faro.sql.combine.Combiner;
import io.faro.sql.combine.Combining;
import io.faro.sql.combine.Retries;
import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.operator.CollectExec;
import io.faro.sql.operator.Facade;
import io.faro.sql.operator.OperatorRule;
import io.faro.sql.operator.StepInputs;
import io.faro.sql.plan.Names;
import io.faro.sql.rows.RowType;
import io.faro.sql.rule.Outcome;
import io.faro.sql.sort.KeyOrder;
import io.faro.sql.sort.SortKey;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;

/**
 * Drops the rows that cannot be among the best of their group, before any sort. It may let others
 * through, so Spark's limit stays on top.
 *
 * <pre>
 * WindowGroupLimit                 WindowGroupLimit
 * +- Sort                          +- Sort
 *    +- Exchange              =&gt;     +- FaroTopK
 *       +- WindowGroupLimit              +- Exchange
 *          +- Sort                          +- FaroTopK
 * </pre>
 */
public final class TopK extends OperatorRule {
  private record Keeping(
      RowType input,
      List<Integer> keys,
      List<SortKey> order,
      RankKind ranking,
      int rowsOfAGroup,
      boolean mayFlush)
      implements Combining {
    @Override
    public String name() {
      return "FaroTopK";
    }

    @Override
    public List<Integer> columns() {
      return keys;
    }

    @Override
    public Combiner newCombiner() {
      return new BestRows(new KeyOrder(order, input), ranking, rowsOfAGroup);
    }

    /** Its rows are like its input's. */
    @Override
    public Combining merging() {
      return this;
    }
  }

  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.WINDOW();
  }

  @Override
  protected Optional<String> subject(SparkPlan operator) {
    return operator instanceof WindowGroupLimitExec limit && limit.child() instanceof SortExec
        ? Optional.of(
            "top-k without a full sort" + Names.by(Operators.WindowSpec.of(limit).partition()))
        : Optional.empty();
  }

  @Override
  protected Outcome<SparkPlan> replace(SparkPlan operator, boolean isShuffled) {
    WindowGroupLimitExec limit = (WindowGroupLimitExec) operator;
    SortExec sort = (SortExec) limit.child();
    Operators.WindowSpec spec = Operators.WindowSpec.of(limit);
    Optional<RankKind> ranking = RankKind.of(limit.rankLikeFunction());
    if (sort.global()
        || Operators.order(sort).size() != spec.partition().size() + spec.order().size()) {
      return declined("its rows are sorted for another reason too");
    } else if (ranking.isEmpty() || limit.limit() < 1) {
      return declined("Faro does not know its ranking");
    }
    StepInputs inputs = new StepInputs(sort.child());
    Optional<List<SortKey>> order = SortKey.of(spec.order(), inputs);
    Optional<List<SortKey>> partition = SortKey.ofValues(spec.partition(), inputs);
    if (order.isEmpty() || partition.isEmpty()) {
      return declined(SortKey.UNKNOWN_TYPE);
    }
    List<Integer> keys =
        partition.get().stream().map(key -> hashable(key.ordinal(), inputs)).toList();
    SparkPlan input = inputs.plan();
    Facade facade = new Facade(Trees.output(input), input.outputPartitioning(), List.of(), limit);
    SparkPlan best =
        withColumnsOf(
            limit,
            new CollectExec(
                new Keeping(
                    inputs.type(),
                    keys,
                    order.get(),
                    ranking.get(),
                    limit.limit(),
                    Retries.allowFlushing(limit)),
                facade,
                input));
    return fired(
        isShuffled && limit.mode() instanceof org.apache.spark.sql.execution.window.Partial$
            ? best
            : limit.mapChildren(sorted -> sorted.mapChildren(rows -> best)),
        "it keeps only the best rows of each group");
  }

  /** Equal floating-point numbers may differ in their bits. */
  private static int hashable(int key, StepInputs inputs) {
    Expression value = inputs.value(key);
    return value.dataType() instanceof FloatType || value.dataType() instanceof DoubleType
        ? inputs.of(new NormalizeNaNAndZero(value))
        : key;
  }
}
