package io.faro.sql.hashjoin;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.Expressions;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.optimizer.InjectRuntimeFilter;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.IntegralType;

/**
 * The finished shuffle that one side of a merge join sorts.
 *
 * @param child 0 for the left side, 1 for the right
 * @param bytes of all its rows, before compression
 */
record JoinInput(SortMergeJoinExec join, int child, long rows, long bytes) {
  /** Without a side where anything but a sort stands between the shuffle and the join. */
  static List<JoinInput> smallerFirst(SortMergeJoinExec join) {
    return Stream.of(1, 0)
        .flatMap(child -> of(join, child).stream())
        .sorted(Comparator.comparingLong(JoinInput::bytes))
        .toList();
  }

  private static Optional<JoinInput> of(SortMergeJoinExec join, int child) {
    if (!((child == 0 ? join.left() : join.right()) instanceof SortExec sort)) {
      return Optional.empty();
    }
    SparkPlan input = sort.child() instanceof AQEShuffleReadExec read ? read.child() : sort.child();
    if (!(input instanceof ShuffleQueryStageExec stage && stage.isMaterialized())) {
      return Optional.empty();
    }
    Statistics size = stage.getRuntimeStatistics();
    return Optional.of(
        new JoinInput(
            join, child, size.rowCount().get().longValue(), size.sizeInBytes().longValue()));
  }

  boolean canBeBuilt() {
    return child == 0
        ? InjectRuntimeFilter.canBuildShuffledHashJoinLeft(join.joinType())
        : InjectRuntimeFilter.canBuildShuffledHashJoinRight(join.joinType());
  }

  boolean hasSuitableKeys() {
    return keys().stream().allMatch(JoinInput::isSuitableKey);
  }

  /** Equal keys must have equal bytes, and the length of a key must be known. */
  private static boolean isSuitableKey(Expression key) {
    Expression value =
        key instanceof Coalesce nullSafe
                && Trees.children(nullSafe).stream().skip(1).allMatch(JoinInput::isEmptyLiteral)
            ? Trees.children(nullSafe).get(0)
            : key;
    return Expressions.hasExactEquality(key.dataType())
        && (UnsafeRow.isMutable(key.dataType()) || value instanceof Attribute);
  }

  /** What Spark puts in place of a null, for a null-safe key. */
  private static boolean isEmptyLiteral(Expression value) {
    return value instanceof Literal constant && String.valueOf(constant.value()).isEmpty();
  }

  private List<Expression> keys() {
    return Operators.keys(join, child);
  }

  /** Spark counts a shuffle's rows only in all, so one task is taken to get every one of them. */
  HashTable table() {
    List<DataType> types = keys().stream().map(Expression::dataType).toList();
    JoinType type = join.joinType();
    boolean remembersMatches =
        type instanceof FullOuter$
            || (child == 0 ? type instanceof LeftOuter$ : type instanceof RightOuter$);
    boolean keyFitsLong =
        types.stream().allMatch(IntegralType.class::isInstance)
            && types.stream().mapToInt(DataType::defaultSize).sum() <= Long.BYTES;
    long keyBytes =
        rows
            * (UnsafeRow.calculateBitSetWidthInBytes(types.size())
                + (long) Long.BYTES * types.size());
    for (DataType key : types) {
      // A wide decimal takes 16 more bytes, and a text is at most as long as its row.
      keyBytes += UnsafeRow.isFixedLength(key) ? 0 : UnsafeRow.isMutable(key) ? 16 * rows : bytes;
    }
    return new HashTable(rows, bytes, keyBytes, keyFitsLong, remembersMatches);
  }
}
