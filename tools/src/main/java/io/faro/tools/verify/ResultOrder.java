package io.faro.tools.verify;

import io.faro.sql.compat.Trees;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Offset;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.UnaryNode;
import org.apache.spark.sql.catalyst.plans.logical.WithCTE;

/**
 * The columns that must come in the same order in each run of a query.
 *
 * @param columns none without an ORDER BY, and all unless {@code showsTies}
 * @param showsTies whether the result shows which rows tie in the ORDER BY
 */
record ResultOrder(List<Integer> columns, boolean showsTies) {
  static final ResultOrder NONE = new ResultOrder(List.of(), true);

  static ResultOrder of(LogicalPlan query) {
    List<Attribute> output = Trees.output(query);
    List<Integer> keys = sortKeys(query).stream().map(key -> columnOf(key, output)).toList();
    return keys.contains(-1)
        ? new ResultOrder(IntStream.range(0, output.size()).boxed().toList(), false)
        : new ResultOrder(keys, true);
  }

  /** Strings that differ can tie in a collation, and so can the two zeros of a float. */
  private static int columnOf(Expression key, List<Attribute> output) {
    return IntStream.range(0, output.size())
        .filter(
            i ->
                output.get(i).semanticEquals(key)
                    && !key.dataType().sql().matches("(?s).*(COLLATE|FLOAT).*"))
        .findFirst()
        .orElse(-1);
  }

  private static List<Expression> sortKeys(LogicalPlan plan) {
    if (plan instanceof WithCTE with) {
      return sortKeys(with.plan());
    } else if (plan instanceof Project
        || plan instanceof GlobalLimit
        || plan instanceof LocalLimit
        || plan instanceof Offset) {
      return sortKeys(((UnaryNode) plan).child());
    }
    return plan instanceof Sort sort && sort.global()
        ? Trees.expressions(sort).stream().map(order -> ((SortOrder) order).child()).toList()
        : List.of();
  }
}
