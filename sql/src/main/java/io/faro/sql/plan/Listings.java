package io.faro.sql.plan;

import io.faro.sql.compat.Trees;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;

/**
 * Tells listings of files apart. Spark finds two listings of one folder equal even if they were
 * made at different times, and an insert changes a table's listing in place.
 */
public final class Listings {
  private Listings() {}

  /** A hash of the files that a plan's scans would read now. */
  public static long fingerprint(LogicalPlan plan) {
    long hash = 0;
    for (LogicalPlan node : Trees.descendants(plan)) {
      if (node instanceof LogicalRelation table
          && table.relation() instanceof HadoopFsRelation files
          && files.location() instanceof PartitioningAwareFileIndex listing) {
        hash =
            31 * (31 * hash + listing.sizeInBytes())
                + Stream.of(listing.inputFiles()).mapToLong(String::hashCode).sum();
      }
    }
    return hash;
  }
}
