package io.faro.sql.plan;

import org.apache.spark.sql.catalyst.optimizer.InjectRuntimeFilter;
import org.apache.spark.sql.catalyst.plans.logical.Join;

/** Asks Spark's own planning code about a join. */
public final class Joins {
  private Joins() {}

  /** Whether Spark would shuffle both sides by their keys, with the sizes that it knows now. */
  public static boolean shuffles(Join join) {
    return org.apache.spark.sql.catalyst.planning.ExtractEquiJoinKeys.unapply(join).isDefined()
        && !InjectRuntimeFilter.canPlanAsBroadcastHashJoin(join, join.conf());
  }
}
