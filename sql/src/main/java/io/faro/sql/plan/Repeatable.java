package io.faro.sql.plan;

import io.faro.sql.compat.Operators;
import io.faro.sql.compat.PinnedFileIndex;
import io.faro.sql.compat.Trees;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.FileSourceOptions;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Range;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;

/** Says which plans give the same rows when they are run again. */
public final class Repeatable {
  private static final Set<String> PINNED_TO_A_SNAPSHOT =
      Set.of(
          "org.apache.spark.sql.delta.stats.PreparedDeltaFileIndex",
          "org.apache.iceberg.spark.source.SparkBatchQueryScan");

  private Repeatable() {}

  /**
   * Whether a second scan, of fewer columns, gives the same values. A database or an RDD may not,
   * and nor may a text file, in which a malformed field changes how the others are read.
   */
  public static boolean readsTheSameTwice(LogicalPlan scan) {
    if (scan instanceof LogicalRelation table
        && table.relation() instanceof HadoopFsRelation files) {
      return (files.fileFormat() instanceof ParquetFileFormat
              || files.fileFormat() instanceof OrcFileFormat)
          && hasSteadyFiles(files);
    } else if (scan instanceof DataSourceV2ScanRelation table) {
      return isPinned(table.scan());
    } else if (scan instanceof InMemoryRelation cached) {
      // A partition that has been evicted is computed again.
      return Operators.logicalPlanOf(cached.cachedPlan())
          .filter(Repeatable::givesTheSameTwice)
          .isPresent();
    }
    return scan instanceof LocalRelation || scan instanceof Range;
  }

  /** Whether a scan of the very same columns gives the same rows again, which text files do too. */
  public static boolean readsItsColumnsTwice(LogicalPlan scan) {
    return readsTheSameTwice(scan)
        || (scan instanceof LogicalRelation table
            && table.relation() instanceof HadoopFsRelation files
            && hasSteadyFiles(files));
  }

  private static boolean hasSteadyFiles(HadoopFsRelation files) {
    FileSourceOptions options = new FileSourceOptions(files.options());
    return (files.location() instanceof PartitioningAwareFileIndex
            || files.location() instanceof PinnedFileIndex
            || isPinned(files.location()))
        && !options.ignoreCorruptFiles()
        && !options.ignoreMissingFiles();
  }

  private static boolean isPinned(Object listing) {
    return PINNED_TO_A_SNAPSHOT.contains(listing.getClass().getName());
  }

  public static boolean givesTheSameTwice(LogicalPlan plan) {
    List<LogicalPlan> children = Trees.children(plan);
    if (children.isEmpty()) {
      return readsTheSameTwice(plan);
    }
    return (plan instanceof Project
            || plan instanceof Filter
            || (plan instanceof Aggregate
                && Trees.groupKeys(plan).stream()
                    .allMatch(key -> Expressions.hasExactEquality(key.dataType()))))
        && Trees.expressions(plan).stream().noneMatch(Repeatable::mayVary)
        && children.stream().allMatch(Repeatable::givesTheSameTwice);
  }

  private static boolean mayVary(Expression expression) {
    return !expression.deterministic()
        || Expressions.hasEffects(expression)
        || expression.containsPattern(TreePattern.PLAN_EXPRESSION())
        || expression.exists(
            part ->
                part instanceof AggregateFunction
                    && !((part instanceof Min || part instanceof Max || part instanceof Count)
                        && Expressions.hasExactEquality(part.dataType())));
  }
}
