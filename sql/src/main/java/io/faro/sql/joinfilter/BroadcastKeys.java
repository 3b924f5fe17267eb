package io.faro.sql.joinfilter;

import io.faro.sql.joinfilter.keys.KeyCollector;
import io.faro.sql.joinfilter.keys.KeyFilter;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningExpression;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.InSubqueryExec;

/** Makes a filter of the keys in a join's finished broadcast, on the driver. */
final class BroadcastKeys {
  private BroadcastKeys() {}

  /** Empty if Spark has not broadcast that side after all, or if the keys are too many. */
  static Optional<KeyFilter> of(DynamicPruningExpression broadcast) {
    if (!(broadcast.child() instanceof InSubqueryExec subquery)) {
      return Optional.empty();
    }
    Expression key =
        FilterForm.OWN.asInteger(List.of(new BoundReference(0, subquery.child().dataType(), true)));
    KeyCollector keys =
        new KeyCollector(FilterBudget.bytesForEach(1, subquery.plan().sparkContext()));
    for (InternalRow row : subquery.plan().executeCollect()) {
      // A null joins nothing.
      if (key.eval(row) instanceof Number value) {
        keys.add(value.longValue());
      }
    }
    return keys.finish();
  }
}
