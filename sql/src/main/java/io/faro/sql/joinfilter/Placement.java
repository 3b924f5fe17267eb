package io.faro.sql.joinfilter;

import io.faro.sql.plan.PlanNode;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** A scan at which a filter may drop rows, with the filter's keys in that scan's columns. */
record Placement(PlanNode scan, List<Expression> keys, Kind kind) {
  enum Kind {
    /** Any of the rows may be dropped or kept. */
    FREE,

    /**
     * All of the rows must be dropped, here and at the target's other such placements. If only some
     * were, an aggregate or an outer join on the way would make rows that the query never had. The
     * join would drop those too, but they could raise an error first, as in {@code 1 / sum(x)}.
     */
    STRICT,

    /** Any of the rows may be dropped or kept, but only beside the target's strict placements. */
    DEPENDENT
  }
}
