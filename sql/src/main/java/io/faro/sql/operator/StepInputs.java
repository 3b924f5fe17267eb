package io.faro.sql.operator;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.rows.RowType;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * The columns that a step reads. Steps evaluate no expression, so a projection of Spark's computes
 * those that the child lacks.
 */
public final class StepInputs {
  private final SparkPlan child;
  private final List<Attribute> given;
  private final List<Expression> values;

  public StepInputs(SparkPlan child) {
    this.child = child;
    given = Trees.output(child);
    values = new ArrayList<>(given);
  }

  /** The ordinal of a value in the step's input. */
  public int of(Expression value) {
    Expression plain = value instanceof Alias alias ? alias.child() : value;
    for (int i = 0; i < values.size(); i++) {
      if (values.get(i).semanticEquals(plain)) {
        return i;
      }
    }
    values.add(plain);
    return values.size() - 1;
  }

  public Expression value(int ordinal) {
    return values.get(ordinal);
  }

  public RowType type() {
    return RowType.of(values);
  }

  public List<Expression> computed() {
    return values.subList(given.size(), values.size());
  }

  /** The step's child. */
  public SparkPlan plan() {
    return computed().isEmpty()
        ? child
        : Operators.project(
            Stream.<Expression>concat(
                    given.stream(),
                    computed().stream().map(value -> Nodes.alias(value, "computed")))
                .toList(),
            child);
  }
}
