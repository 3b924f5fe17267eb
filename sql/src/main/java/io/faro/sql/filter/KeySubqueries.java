package io.faro.sql.filter;

import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.expression.CollectKeys;
import io.faro.sql.expression.MayJoin;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.Listings;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;

/** Makes the subquery of each source. Sources that Spark would find equal share one. */
final class KeySubqueries {
  /** A smaller source is read by one task, which saves a stage. */
  private static final double MOST_ROWS_FOR_ONE_TASK = 500_000;

  private record Identity(LogicalPlan canonical, long listing) {}

  private final Map<KeySource, Expression> bySource = new HashMap<>();
  private final Map<Identity, Expression> byPlan = new HashMap<>();
  private final Estimates estimates;
  private final int maxBytes;

  KeySubqueries(Estimates estimates, int maxBytes) {
    this.estimates = estimates;
    this.maxBytes = maxBytes;
  }

  /** The integer that stands for some keys in a filter. */
  static Expression asInteger(List<Expression> keys) {
    return isPlainInteger(keys) ? keys.get(0) : Nodes.hash(keys);
  }

  static boolean isPlainInteger(List<Expression> keys) {
    return keys.size() == 1 && Expressions.isInteger(keys.get(0).dataType());
  }

  Expression of(KeySource source) {
    Expression subquery = bySource.get(source);
    if (subquery == null) {
      LogicalPlan keys = Nodes.union(source.scans().stream().map(this::keysOf).toList());
      LogicalPlan input =
          estimates.rows(source) <= MOST_ROWS_FOR_ONE_TASK ? new Repartition(1, false, keys) : keys;
      long listing = Listings.fingerprint(keys);
      subquery =
          byPlan.computeIfAbsent(
              new Identity(keys.canonicalized(), listing),
              unused ->
                  Nodes.aggregateSubquery(
                      new CollectKeys(Trees.output(input).get(0), maxBytes, listing, 0, 0),
                      "keys",
                      input));
      bySource.put(source, subquery);
    }
    return subquery;
  }

  private LogicalPlan keysOf(KeySource.Scan scan) {
    List<Expression> conditions = new ArrayList<>(Sources.repeatableConditions(scan.node()));
    for (KeySource.Restriction restriction : scan.restrictions()) {
      // Without pauses the keys are the same on every attempt.
      conditions.add(new MayJoin(asInteger(restriction.keys()), of(restriction.source()), false));
    }
    return Nodes.project(
        List.of(Nodes.alias(asInteger(scan.keys()), "key")),
        Nodes.filter(conditions, scan.node().plan));
  }
}
