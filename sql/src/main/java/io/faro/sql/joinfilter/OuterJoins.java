package io.faro.sql.joinfilter;

import io.faro.sql.estimate.Estimates;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.RowOrder;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * Keeps filters from emptying the side in which an outer or anti join looks for partners. Adaptive
 * execution would remove that join with its sort, and the other side's rows would come out in the
 * order in which they arrive.
 */
final class OuterJoins {
  static final String COULD_LOSE_ORDER =
      "it could leave an outer join without partners, whose rows then lose their order";

  private OuterJoins() {}

  /** The joins above a scan that look for partners in its rows, and whose order can be seen. */
  private static Stream<PlanNode> atRisk(PlanNode scan) {
    return scan.ancestors()
        .filter(
            node ->
                node.plan instanceof Join join
                    && join.conf().adaptiveExecutionEnabled()
                    && !JoinSides.keepsOnlyMatches(join)
                    && !JoinSides.isOuterSide(join, scan.isWithin(node.children.get(0)) ? 0 : 1)
                    && node.isShuffleJoin()
                    && RowOrder.of(node).visibility() == RowOrder.Visibility.VISIBLE);
  }

  /** Whether each task of a scan must pass a row. */
  static boolean needRowOf(PlanNode scan) {
    return atRisk(scan).findAny().isPresent();
  }

  /** Whether the row that a filter keeps is sure to reach the join at risk. */
  static boolean stayWith(Placement placement) {
    PlanNode scan = placement.scan();
    return atRisk(scan)
        .findFirst()
        .map(
            lowest ->
                placement.kind() != Placement.Kind.STRICT
                    && !placement.keys().stream().allMatch(key -> Estimates.prunes(key, scan))
                    && scan.ancestors()
                        .takeWhile(node -> node != lowest)
                        .allMatch(
                            node ->
                                node.plan instanceof Project
                                    || (node == scan.parent && node.plan instanceof Filter)))
        .orElse(true);
  }
}
