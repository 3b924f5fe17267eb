package io.faro.sql.estimate;

import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.PlanNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** Guesses at the rows, files and distinct keys of a query's scans. */
public final class Estimates {
  /** About how much smaller rows are in Parquet than in memory. */
  private static final double COMPRESSION = 3;

  private static final double SMALL_TABLE_ROWS = 200_000;
  private static final double ROWS_PER_FOREIGN_KEY = 50;

  /** A table has partitions for only some of a dimension's keys, and queries ask for those. */
  private static final double LEAST_KEPT_BY_PRUNING = 0.03;

  /**
   * The keys that a condition keeps may have this many times their share of another table's rows.
   */
  private static final double UNEVEN_KEYS = 2;

  private final Map<PlanNode, Double> rows = new HashMap<>();
  private final Map<PlanNode, Integer> fileCounts = new HashMap<>();
  private final Map<List<Object>, Optional<RowSample>> samples = new HashMap<>();

  /** Zero if Spark has no idea. */
  public double rows(PlanNode scan) {
    return rows.computeIfAbsent(scan, node -> rowsOf(node.plan));
  }

  private static double rowsOf(LogicalPlan scan) {
    Statistics stats = scan.stats();
    if (stats.rowCount().isDefined()) {
      return stats.rowCount().get().doubleValue();
    }
    double bytes = stats.sizeInBytes().doubleValue();
    return bytes >= scan.conf().defaultSizeInBytes() ? 0 : rowsIn(bytes, scan.schema());
  }

  /** The rows in some bytes of a table's files. */
  public static double rowsIn(double bytes, StructType columns) {
    return COMPRESSION * bytes / Math.max(1, columns.defaultSize());
  }

  /** The rows that a node reads in the end: those of its largest scan. */
  public double rowsBelow(PlanNode node) {
    return node.scans().mapToDouble(this::rows).max().orElse(0);
  }

  /**
   * The values of some expressions for a few rows of a scan. Empty if the driver cannot read it.
   */
  public Optional<RowSample> sample(PlanNode scan, List<Expression> values) {
    return samples.computeIfAbsent(
        List.of(scan.plan.canonicalized(), Trees.positions(values, scan.plan)),
        key -> RowSample.of(scan, values));
  }

  /** The files that a scan opens, which are those of the partitions that its conditions need. */
  public double files(PlanNode scan, List<Expression> conditions) {
    if (!(scan.plan instanceof LogicalRelation table
        && table.relation() instanceof HadoopFsRelation relation)) {
      return 0;
    }
    double files = fileCounts.computeIfAbsent(scan, node -> FileTables.fileCount(relation));
    for (Expression condition : conditions) {
      files *= prunes(condition, scan) ? kept(condition) : 1;
    }
    return files;
  }

  /** Whether a condition or a key of a scan holds for whole files. */
  public static boolean prunes(Expression expression, PlanNode scan) {
    return scan.plan instanceof LogicalRelation table
        && table.relation() instanceof HadoopFsRelation files
        && FileTables.readsOnlyPartitions(expression, files);
  }

  /** The rows of a scan that pass all its own conditions. */
  public double rowsAfterConditions(PlanNode scan) {
    return rows(scan) * kept(scan, scan.scanConditions());
  }

  /** Without statistics, a composite key, a first column or a small table's key is unique. */
  public double rowsPerKey(PlanNode scan, List<Expression> keys) {
    if (keys.size() > 1 || !(keys.get(0) instanceof Attribute key)) {
      return 1;
    }
    Option<ColumnStat> column = scan.plan.stats().attributeStats().get(key);
    if (column.isDefined() && column.get().distinctCount().isDefined()) {
      return Math.max(
          1, rows(scan) / Math.max(1, column.get().distinctCount().get().doubleValue()));
    }
    return rows(scan) < SMALL_TABLE_ROWS || Trees.output(scan.plan).get(0).semanticEquals(key)
        ? 1
        : ROWS_PER_FOREIGN_KEY;
  }

  /**
   * The share of a scan's rows that a broadcast join above it keeps at most, by a sample of the
   * other table. A range of that table, such as a year of a calendar, shows nothing, since the scan
   * may have all its keys there.
   */
  double keptByBroadcast(PlanNode node, PlanNode scan) {
    if (!(node.plan instanceof Join join)
        || node.isShuffleJoin()
        || !JoinSides.keepsOnlyMatches(join)) {
      return 1;
    }
    PlanNode other = node.children.get(scan.isWithin(node.children.get(0)) ? 1 : 0);
    List<PlanNode> tables = other.scans().toList();
    List<Expression> conditions = tables.get(0).scanConditions();
    return tables.size() > 1 || conditions.stream().allMatch(IsNotNull.class::isInstance)
        ? 1
        : sample(tables.get(0), List.of(conditions.stream().reduce(And::new).orElseThrow()))
            .filter(sample -> sample.isScattered(0))
            .map(sample -> Math.min(1, UNEVEN_KEYS * sample.share(0)))
            .orElse(1.0);
  }

  /** The least share of its rows that any scan below a node keeps. */
  public static double keptBelow(PlanNode node) {
    return node.scans().mapToDouble(scan -> kept(scan, scan.scanConditions())).min().orElse(1);
  }

  /** The share of a scan's rows that pass some conditions. */
  public static double kept(PlanNode scan, List<Expression> conditions) {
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

  public static double kept(Expression condition) {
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
    } else if (condition instanceof In || condition instanceof InSet) {
      return 0.25;
    } else if (condition instanceof DynamicPruningSubquery pruning) {
      return Math.max(LEAST_KEPT_BY_PRUNING, keptBelow(new PlanNode(pruning.buildQuery(), null)));
    }
    return 0.4;
  }
}
