package io.faro.sql.compat;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SubqueryBroadcastExec;
import org.apache.spark.sql.execution.joins.HashJoin$;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.sql.execution.joins.LongHashedRelation;
import org.apache.spark.sql.types.DataType;

/** One of the keys of a broadcast join's table, which has keys of these types. */
public record BroadcastKey(List<DataType> types, int index) implements Serializable {
  /** Spark 4 has a list of indexes where Spark 3.5 has one. */
  public static BroadcastKey of(SubqueryBroadcastExec subquery) {
    Object index = subquery.productElement(1);
    return new BroadcastKey(
        Reflection.<Expression>list(SubqueryBroadcastExec.class, subquery, "buildKeys").stream()
            .map(Expression::dataType)
            .toList(),
        (Integer) (index instanceof scala.collection.Seq<?> some ? some.head() : index));
  }

  /** Its value in the rows of the table's keys. Spark packs small integers into one long. */
  public Expression in(HashedRelation table) {
    List<BoundReference> keys =
        types.stream().map(type -> new BoundReference(index, type, true)).toList();
    return table instanceof LongHashedRelation
        ? (Expression)
            Reflection.call(HashJoin$.class, HashJoin$.MODULE$, "extractKeyExprAt", keys, index)
        : keys.get(index);
  }

  @Override
  public String toString() {
    return "key " + index;
  }
}
