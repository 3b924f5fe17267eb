package io.faro.sql.filter;

import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.PlanNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.plans.logical.ColumnStat;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import scala.Option;

/** Guesses at sizes. A wrong guess costs time, and never changes an answer. */
final class Estimates {
  /** About how much smaller rows are in Parquet than in memory. */
  private static final double COMPRESSION = 3;

  /**
   * A source without a condition is usually a dimension that has every key. It is given a slight
   * gain, so that it is tried where trying costs next to nothing.
   */
  private static final double PASSED_BY_WHOLE_TABLE = 0.97;

  private static final double SMALL_TABLE_ROWS = 200_000;
  private static final double ROWS_PER_FOREIGN_KEY = 50;

  private final Map<PlanNode, Double> rows = new HashMap<>();
  private final Map<PlanNode, Integer> fileCounts = new HashMap<>();
  private final Map<PlanNode, Double> keptInSource = new HashMap<>();

  /** Zero if Spark has no idea. */
  double rows(PlanNode scan) {
    return rows.computeIfAbsent(scan, node -> rowsOf(node.plan));
  }

  private static double rowsOf(LogicalPlan scan) {
    Statistics stats = scan.stats();
    if (stats.rowCount().isDefined()) {
      return stats.rowCount().get().doubleValue();
    }
    double bytes = stats.sizeInBytes().doubleValue();
    int rowBytes =
        Trees.output(scan).stream().mapToInt(column -> column.dataType().defaultSize()).sum();
    return bytes >= scan.conf().defaultSizeInBytes()
        ? 0
        : COMPRESSION * bytes / Math.max(1, rowBytes);
  }

  double rows(KeySource source) {
    return source.nodes().stream().mapToDouble(this::rows).sum();
  }

  /** The files that a source's scan opens, which are those of the partitions that it needs. */
  double files(KeySource.Scan scan) {
    if (!(scan.node().plan instanceof LogicalRelation table
        && table.relation() instanceof HadoopFsRelation relation)) {
      return 0;
    }
    Predicate<Expression> prunes = part -> prunes(part, scan.node());
    double files = fileCounts.computeIfAbsent(scan.node(), node -> FileTables.fileCount(relation));
    for (Expression condition : Sources.repeatableConditions(scan.node())) {
      files *= prunes.test(condition) ? kept(condition) : 1;
    }
    for (KeySource.Restriction restriction : scan.restrictions()) {
      files *=
          restriction.keys().stream().allMatch(prunes)
              ? passed(restriction.source(), scan.node())
              : 1;
    }
    return files;
  }

  /** Whether a condition or a key of a scan holds for whole files. */
  static boolean prunes(Expression expression, PlanNode scan) {
    return scan.plan instanceof LogicalRelation table
        && table.relation() instanceof HadoopFsRelation files
        && FileTables.readsOnlyPartitions(expression, files);
  }

  /** The rows of a scan that pass all its own conditions. */
  double rowsAfterConditions(PlanNode scan) {
    return rows(scan) * kept(scan, scan.scanConditions());
  }

  /** The share of a source's distinct keys that are collected. */
  double kept(KeySource source) {
    double kept = 0;
    for (KeySource.Scan scan : source.scans()) {
      double share =
          keptInSource.computeIfAbsent(
              scan.node(), node -> kept(node, Sources.repeatableConditions(node)));
      for (KeySource.Restriction restriction : scan.restrictions()) {
        share *= passed(restriction.source(), scan.node());
      }
      // A key is gone only if all of its rows are.
      kept = Math.max(kept, 1 - Math.pow(1 - share, rowsPerKey(scan)));
    }
    return kept;
  }

  /**
   * Without statistics, a composite key, a first column or a small table's key counts as unique.
   */
  private double rowsPerKey(KeySource.Scan scan) {
    if (scan.keys().size() > 1 || !(scan.keys().get(0) instanceof Attribute key)) {
      return 1;
    }
    double rows = rows(scan.node());
    Option<ColumnStat> column = scan.node().plan.stats().attributeStats().get(key);
    if (column.isDefined() && column.get().distinctCount().isDefined()) {
      return Math.max(1, rows / Math.max(1, column.get().distinctCount().get().doubleValue()));
    }
    return rows < SMALL_TABLE_ROWS || Trees.output(scan.node().plan).get(0).semanticEquals(key)
        ? 1
        : ROWS_PER_FOREIGN_KEY;
  }

  /** The share of a scan's rows that a filter passes. */
  double passed(KeySource source, PlanNode target) {
    return kept(source) * passedWithAllKeys(source, target);
  }

  /** The same if the source's conditions kept every row. */
  double passedWithAllKeys(KeySource source, PlanNode target) {
    double relativeSize = rows(source) / Math.max(1, rows(target));
    // A composite key is nearly unique, so a smaller table can match only part of a larger.
    double matched = source.scans().get(0).keys().size() > 1 ? Math.min(1, relativeSize) : 1;
    return Math.min(matched, relativeSize < 0.5 ? PASSED_BY_WHOLE_TABLE : 1);
  }

  private static double kept(PlanNode scan, List<Expression> conditions) {
    Statistics whole = scan.plan.stats();
    if (!whole.attributeStats().isEmpty() && whole.rowCount().isDefined()) {
      // The table has been analysed, and Spark's cost-based optimizer is on.
      Statistics filtered = Nodes.filter(conditions, scan.plan).stats();
      if (filtered.rowCount().isDefined() && !filtered.rowCount().equals(whole.rowCount())) {
        return filtered.rowCount().get().doubleValue()
            / Math.max(1, whole.rowCount().get().doubleValue());
      }
    }
    return conditions.stream().mapToDouble(Estimates::kept).reduce(1, (a, b) -> a * b);
  }

  private static double kept(Expression condition) {
    if (condition instanceof And and) {
      return kept(and.left()) * kept(and.right());
    } else if (condition instanceof Or or) {
      return Math.min(0.9, kept(or.left()) + kept(or.right()));
    } else if (condition instanceof Not not) {
      return 1 - kept(not.child());
    } else if (condition instanceof IsNotNull) {
      return 1;
    } else if (condition instanceof EqualTo
        || condition instanceof EqualNullSafe
        || condition instanceof IsNull) {
      return 0.1;
    } else if (condition instanceof In
        || condition instanceof InSet
        || condition instanceof DynamicPruningSubquery) {
      return 0.25;
    }
    return 0.4;
  }
}
