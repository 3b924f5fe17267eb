package io.faro.sql.joinfilter;

import io.faro.sql.compat.BaseSubquery;
import io.faro.sql.compat.BroadcastKey;
import io.faro.sql.joinfilter.keys.KeyCollector;
import io.faro.sql.joinfilter.keys.KeyFilter;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.sql.types.DataTypes;

/**
 * Makes a filter of the keys in a join's finished broadcast, on the driver. Spark's own subquery
 * would keep an object for each key.
 */
public final class BroadcastKeysExec extends BaseSubquery {
  private static final long serialVersionUID = 1;

  private final BroadcastKey key;
  private final SparkPlan broadcast;

  public BroadcastKeysExec(BroadcastKey key, SparkPlan broadcast) {
    this.key = key;
    this.broadcast = broadcast;
  }

  /** The filter's bytes, or null if the keys are too many. */
  @Override
  public InternalRow[] executeCollect() {
    HashedRelation table = broadcast.<HashedRelation>executeBroadcast().value().asReadOnlyCopy();
    Expression integer = FilterForm.OWN.asInteger(List.of(key.in(table)));
    KeyCollector keys = new KeyCollector(FilterBudget.bytesForEach(1, sparkContext()));
    for (scala.collection.Iterator<InternalRow> rows = table.keys(); rows.hasNext(); ) {
      // A null joins nothing.
      if (integer.eval(rows.next()) instanceof Number value) {
        keys.add(value.longValue());
      }
    }
    return new InternalRow[] {
      new GenericInternalRow(new Object[] {keys.finish().map(KeyFilter::bytes).orElse(null)})
    };
  }

  @Override
  public SparkPlan child() {
    return giving(DataTypes.BinaryType);
  }

  @Override
  public String name() {
    return "faro_broadcast_keys";
  }

  @Override
  public List<Object> fields() {
    return List.of(key, broadcast);
  }
}
