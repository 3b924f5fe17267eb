package io.faro.sql.sort;

import static io.faro.sql.rule.Outcome.declined;
import static io.faro.sql.rule.Outcome.fired;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.operator.CollectExec;
import io.faro.sql.operator.Collecting;
import io.faro.sql.operator.Facade;
import io.faro.sql.operator.OperatorRule;
import io.faro.sql.operator.StepInputs;
import io.faro.sql.operator.StepRun;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.Names;
import io.faro.sql.rows.RowType;
import io.faro.sql.rule.Outcome;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Sorts by words that encode the keys, where Spark compares whole rows.
 *
 * <pre>
 * Sort user, time   =&gt;  FaroSort user, time
 * +- Exchange           +- Exchange
 * </pre>
 */
public final class Sorts extends OperatorRule {
  private record Sorting(List<SortKey> keys, RowType rows) implements Collecting {
    @Override
    public String name() {
      return "FaroSort";
    }

    @Override
    public Map<String, String> metrics() {
      return StepRun.MEMORY_METRICS;
    }

    @Override
    public Collector start(StepRun run) {
      return new RowSorter(new KeyOrder(keys, rows), run.newSpace());
    }
  }

  @Override
  public scala.Enumeration.Value pattern() {
    // Joins and windows sort too.
    return TreePattern.ATTRIBUTE_REFERENCE();
  }

  @Override
  protected Optional<String> subject(SparkPlan operator) {
    return operator instanceof SortExec sort
        ? Optional.of("faster sort" + Names.by(Operators.order(sort)))
        : Optional.empty();
  }

  @Override
  protected Outcome<SparkPlan> replace(SparkPlan operator, boolean isShuffled) {
    SortExec sort = (SortExec) operator;
    List<SortOrder> orders = Operators.order(sort);
    if (!orders.stream()
        .skip(1)
        .allMatch(order -> Expressions.neverFails(SortKey.plain(order.child())))) {
      return declined("a later key could fail, and Spark computes it only for ties");
    }
    StepInputs inputs = new StepInputs(sort.child());
    Optional<List<SortKey>> keys = SortKey.of(orders, inputs);
    if (keys.isEmpty()) {
      return declined(SortKey.UNKNOWN_TYPE);
    }
    SparkPlan input = inputs.plan();
    return fired(
        withColumnsOf(
            sort,
            new CollectExec(
                new Sorting(keys.get(), inputs.type()),
                Facade.of(sort, Trees.output(input)),
                input)),
        "it sorts by encoded keys");
  }
}
