package io.faro.sql.rollup;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.partial.TwoSteps;
import io.faro.sql.plan.Lineage;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** The copies that Spark's {@code Expand} makes of each row. */
final class Copies {
  private final List<Attribute> columns;
  private final List<List<Expression>> projections;
  private final Expand expand;

  Copies(Expand expand) {
    this.expand = expand;
    columns = Trees.output(expand);
    projections = Trees.projections(expand);
  }

  int count() {
    return projections.size();
  }

  /** The values of some columns in each copy. */
  List<List<Expression>> of(List<Attribute> some) {
    return projections.stream()
        .map(copy -> some.stream().map(column -> copy.get(columns.indexOf(column))).toList())
        .toList();
  }

  /** For each copy, what a function reads there, or nothing if it skips the copy for its nulls. */
  private List<Optional<List<Expression>>> readBy(AggregateExpression call) {
    return of(Trees.columnsIn(expand, List.of(call))).stream()
        .map(
            values ->
                Optional.of(values)
                    .filter(
                        read ->
                            !(TwoSteps.ignoresNulls(call)
                                && read.stream()
                                    .allMatch(
                                        value ->
                                            value instanceof Literal constant
                                                && constant.value() == null))))
        .toList();
  }

  /**
   * The call on the rows that are copied, if it reads the same values in each copy that it does not
   * skip.
   */
  Optional<AggregateExpression> beforeExpanding(AggregateExpression call) {
    List<List<Expression>> read =
        readBy(call).stream().flatMap(Optional::stream).distinct().toList();
    return read.size() == 1
        ? Optional.of(
            (AggregateExpression)
                Lineage.substitute(
                        List.of(call), Trees.columnsIn(expand, List.of(call)), read.get(0))
                    .get(0))
        : Optional.empty();
  }

  /** The same copies of partial results. */
  final class Builder {
    private final List<Attribute> output;
    private final List<List<Expression>> rows;

    Builder(List<Attribute> kept) {
      output = new ArrayList<>(kept);
      rows = of(kept).stream().<List<Expression>>map(ArrayList::new).toList();
    }

    /** Adds a column that has a partial result in those copies that its function reads. */
    Attribute column(Alias partial, AggregateExpression call) {
      List<Optional<List<Expression>>> read = readBy(call);
      for (int i = 0; i < rows.size(); i++) {
        rows.get(i)
            .add(
                read.get(i).isPresent()
                    ? partial.toAttribute()
                    : new Literal(null, partial.dataType()));
      }
      output.add(partial.toAttribute().newInstance().withNullability(true));
      return output.get(output.size() - 1);
    }

    LogicalPlan above(LogicalPlan input) {
      return Nodes.expand(rows, output, input);
    }
  }
}
