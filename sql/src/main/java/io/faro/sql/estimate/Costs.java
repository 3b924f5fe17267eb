package io.faro.sql.estimate;

import io.faro.sql.compat.Trees;
import io.faro.sql.plan.PlanNode;
import java.util.List;
import java.util.function.ToDoubleFunction;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Contains;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.Length;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.String2StringExpression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Window;

/** What work costs. The unit is the time to shuffle and sort one row. */
public final class Costs {
  /** Planning, compiling and scheduling a small job. */
  public static final double JOB = 150_000;

  /** On the high side, since a second scan is a certain cost, and its gain a guess. */
  public static final double READING_A_VALUE = 0.05;

  /** Spark takes about 4 ms to open a Parquet file on a local disk. */
  public static final double OPENING_A_FILE = 4_000;

  /** One step of a condition, such as a comparison. */
  private static final double EVALUATING = 0.002;

  /** These three are for each byte of a table's files. */
  private static final double READING_A_TEXT = 0.001;

  private static final double SEARCHING_A_TEXT = 0.005;

  /** A pattern runs as a regular expression, which may go back many times. */
  private static final double MATCHING_A_PATTERN = 0.05;

  /** It is also the share of rows that an aggregate is taken to leave. */
  public static final double AGGREGATING_A_ROW = 0.3;

  /** With the aggregate or the window that follows. */
  private static final double READING_A_SHUFFLE = 0.5;

  /**
   * The query always waits for a filter's job, while the rows at stake may be far fewer than
   * guessed.
   */
  public static final double LEAST_STAKE_OF_A_JOB = 3 * JOB;

  /**
   * A source without a condition is usually a dimension that has every key. It is given a slight
   * gain, so that it is tried where trying costs next to nothing.
   */
  public static final double PASSED_BY_WHOLE_TABLE = 0.97;

  /** Guesses are rough, so no one filter is trusted to leave less than this share. */
  public static final double LEAST_KEPT = 0.25;

  /** A merged scan may read this many times the columns of the narrowest. */
  public static final double MOST_WIDENING = 1.7;

  private Costs() {}

  /** Of the job that takes a stage filter's keys from a shuffle. */
  public static double ofStageFilter(double shuffledRows) {
    return JOB + READING_A_SHUFFLE * shuffledRows;
  }

  /** What a stage filter may cost, as a share of the work on the rows that it tests. */
  public static double mostForStageFilter(boolean isSelective) {
    return isSelective ? 0.3 : 0.08;
  }

  /** Nobody knows how long a text is, so it is taken to fill its table. */
  public static double ofConditions(
      PlanNode scan, List<Expression> conditions, Estimates estimates) {
    List<Expression> parts =
        conditions.stream()
            .filter(
                condition ->
                    !(condition instanceof IsNotNull) && !Estimates.prunes(condition, scan))
            .flatMap(condition -> Trees.descendants(condition).stream())
            .toList();
    boolean readsText =
        parts.stream()
            .anyMatch(part -> part instanceof Attribute && !UnsafeRow.isMutable(part.dataType()));
    double perByte =
        (readsText ? READING_A_TEXT : 0) + parts.stream().mapToDouble(Costs::perByteOfText).sum();
    return EVALUATING * parts.size() * estimates.rows(scan)
        + perByte * scan.plan.stats().sizeInBytes().doubleValue();
  }

  /** A comparison with a constant is settled by a text's first bytes or Parquet's dictionary. */
  private static double perByteOfText(Expression part) {
    if (part instanceof Like) {
      return MATCHING_A_PATTERN;
    }
    return part instanceof Contains
            || part instanceof String2StringExpression
            || part instanceof Length
        ? SEARCHING_A_TEXT
        : 0;
  }

  /** What a node spends on each row of its input, if that is more than a glance. */
  public static double perRow(PlanNode node) {
    if (node.plan instanceof Aggregate) {
      return AGGREGATING_A_ROW;
    }
    return node.isShuffleJoin()
            || node.plan instanceof Window
            || node.plan instanceof Sort
            || node.plan instanceof RepartitionByExpression
        ? 1
        : 0;
  }

  /**
   * What is spent on the rows of a scan until they have reached a join.
   *
   * @param keptBy the share of them that each join on the way keeps
   */
  public static double onTheWay(
      PlanNode scan, PlanNode join, ToDoubleFunction<PlanNode> keptBy, Estimates estimates) {
    List<PlanNode> way = scan.ancestors().takeWhile(above -> above != join.parent).toList();
    double rows = estimates.rowsAfterConditions(scan);
    double guess = onTheWay(rows, way, keptBy);
    // Only what could pay for a job is worth a sample.
    return guess < JOB
        ? guess
        : onTheWay(
            rows,
            way,
            node -> Math.min(keptBy.applyAsDouble(node), estimates.keptByBroadcast(node, scan)));
  }

  private static double onTheWay(
      double scanned, List<PlanNode> way, ToDoubleFunction<PlanNode> keptBy) {
    double cost = 0;
    // From the top down, so that nothing is asked about joins above the last costly node.
    for (int i = way.size() - 1; i >= 0; i--) {
      PlanNode node = way.get(i);
      double kept =
          cost == 0
              ? 0
              : node.plan instanceof Aggregate ? AGGREGATING_A_ROW : keptBy.applyAsDouble(node);
      cost = perRow(node) + kept * cost;
    }
    return scanned * cost;
  }
}
