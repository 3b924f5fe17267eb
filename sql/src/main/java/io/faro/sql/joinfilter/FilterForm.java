package io.faro.sql.joinfilter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.estimate.Estimates;
import io.faro.sql.joinfilter.keys.KeyProbe;
import io.faro.sql.plan.Expressions;
import io.faro.sql.rule.Planning;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.BloomFilterAggregate;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;

/** The expressions that collect a filter's keys and test rows against them. */
enum FilterForm {
  /** Faro's own. */
  OWN {
    @Override
    Expression asInteger(List<Expression> keys) {
      return isPlainInteger(keys) ? keys.get(0) : Nodes.hash(keys);
    }

    @Override
    AggregateFunction collecting(Expression key, double keys, int maxBytes) {
      return new CollectKeys(key, maxBytes, 0, 0);
    }

    @Override
    Expression test(List<Expression> keys, Expression filter, KeyProbe.Mode mode) {
      return new MayJoin(asInteger(keys), filter, mode);
    }
  },

  /**
   * Spark's Bloom filter, which Comet runs natively. It has the size that it is given, and tests
   * every row.
   */
  NATIVE {
    @Override
    Expression asInteger(List<Expression> keys) {
      return Nodes.hash(keys);
    }

    @Override
    AggregateFunction collecting(Expression key, double keys, int maxBytes) {
      long bits =
          (long)
              Math.min((double) Byte.SIZE * maxBytes, Math.max(LEAST_BITS, BITS_FOR_A_KEY * keys));
      // Spark takes the number of hashes from the bits for each expected key.
      return new BloomFilterAggregate(
          key, Nodes.literal((long) ((double) bits * Math.log(2) / HASHES)), Nodes.literal(bits));
    }

    @Override
    Expression test(List<Expression> keys, Expression filter, KeyProbe.Mode mode) {
      return new BloomFilterMightContain(filter, asInteger(keys));
    }
  };

  /** The name of a filter's one column, by which it is told from Spark's own. */
  private static final String COLUMN = "faro_keys";

  /**
   * Each hash is a cache miss, so a filter has few of them and many bits. It then passes one in a
   * hundred other keys.
   */
  private static final int HASHES = 2;

  private static final double BITS_FOR_A_KEY = 20;
  private static final double LEAST_BITS = 1 << 18;

  static FilterForm of(Planning planning) {
    return planning.isNative() ? NATIVE : OWN;
  }

  /** The integer that stands for some keys in a filter. */
  abstract Expression asInteger(List<Expression> keys);

  /** {@code keys} is how many there may be. */
  abstract AggregateFunction collecting(Expression key, double keys, int maxBytes);

  abstract Expression test(List<Expression> keys, Expression filter, KeyProbe.Mode mode);

  ScalarSubquery subquery(Expression key, LogicalPlan input, double keys, int maxBytes) {
    return Nodes.aggregateSubquery(
        collecting(key, keys, maxBytes).toAggregateExpression(), COLUMN, input);
  }

  /** Why a filter of this form cannot stand in some place, if that is so. */
  Optional<String> whyNotAt(Placement placement) {
    if (!OuterJoins.stayWith(placement)
        || (this == NATIVE && OuterJoins.needRowOf(placement.scan()))) {
      return Optional.of(OuterJoins.COULD_LOSE_ORDER);
    } else if (this == NATIVE
        && placement.keys().stream()
            .anyMatch(
                key ->
                    key.dataType() instanceof DecimalType type
                        && type.precision() > Decimal.MAX_LONG_DIGITS())) {
      return Optional.of("Comet does not hash wide decimals");
    } else if (this == NATIVE
        && placement.keys().stream().allMatch(key -> Estimates.prunes(key, placement.scan()))) {
      return Optional.of("Comet's scan does not wait for a subquery on its partitions");
    }
    return Optional.empty();
  }

  static boolean isPlainInteger(List<Expression> keys) {
    return keys.size() == 1 && Expressions.isInteger(keys.get(0).dataType());
  }

  /** Whether a condition has nothing but join filters in it. */
  static boolean makesUp(Expression condition) {
    if (condition instanceof And || condition instanceof Or) {
      return Trees.children(condition).stream().allMatch(FilterForm::makesUp);
    }
    return condition instanceof MayJoin
        || (condition instanceof BloomFilterMightContain test
            && test.bloomFilterExpression() instanceof PlanExpression<?> subquery
            && collectsKeys(subquery.plan()));
  }

  /** Whether a plan is a filter's subquery. */
  static boolean collectsKeys(QueryPlan<?> plan) {
    return plan.schema().length() == 1 && plan.schema().apply(0).name().equals(COLUMN);
  }
}
