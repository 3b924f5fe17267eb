package io.faro.sql.pushdown;

import static io.faro.sql.rule.Outcome.declined;
import static java.util.Objects.requireNonNull;

import io.faro.sql.compat.Trees;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.rule.NodeRule;
import io.faro.sql.rule.Outcome;
import io.faro.sql.rule.Planning;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Drops repeated rows from the side in which a semi or anti join only looks for a partner. Spark
 * makes such joins of {@code IN}, {@code EXISTS}, {@code INTERSECT} and {@code EXCEPT}.
 *
 * <pre>
 * Semi join on customer         Semi join on customer
 * :- customers              =>  :- customers
 * +- sales                      +- Aggregate within tasks customer
 *                                  +- sales
 * </pre>
 */
public final class Deduplication extends NodeRule {
  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.JOIN();
  }

  @Override
  protected boolean matches(PlanNode node) {
    PlanNode join = node.parent;
    return join != null
        && join.plan instanceof Join plan
        && JoinSides.stopsAtFirstMatch(plan.joinType())
        && join.children.indexOf(node) == 1
        && (join.isShuffleJoin() || Pushdown.followsAShuffleJoin(node));
  }

  @Override
  protected String subject(PlanNode partners) {
    return "removal of duplicates from " + Names.tables(partners);
  }

  @Override
  protected Outcome<LogicalPlan> rewrite(
      PlanNode partners, List<PlanNode> twins, Planning planning) {
    List<Expression> condition = Trees.expressions(requireNonNull(partners.parent).plan);
    if (!condition.stream().allMatch(Expressions::isPure)) {
      return declined("the join's condition has a UDF or a non-deterministic expression");
    }
    return Pushdown.from(
        Descent.from(partners, condition, List.of()),
        planning,
        (input, partial, id) -> Descent.withChild(partners, input, id).map(join -> input));
  }
}
