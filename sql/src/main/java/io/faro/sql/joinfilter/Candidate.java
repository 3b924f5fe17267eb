package io.faro.sql.joinfilter;

import io.faro.sql.plan.PlanNode;
import java.util.List;

/**
 * A filter that one join allows.
 *
 * @param sourceSide the child of the join in which the source lies
 * @param source without restrictions
 */
record Candidate(PlanNode join, PlanNode sourceSide, KeySource source, List<Placement> target) {
  /** The child of the join that loses rows. */
  PlanNode targetSide() {
    return join.children.get(1 - join.children.indexOf(sourceSide));
  }
}
