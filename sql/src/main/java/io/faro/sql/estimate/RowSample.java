package io.faro.sql.estimate;

import static java.util.Objects.requireNonNull;

import io.faro.sql.compat.DriverScan;
import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.Repeatable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Range;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.slf4j.LoggerFactory;

/**
 * The hashes of some values, for two stretches of a table's rows. Each stretch is what a task would
 * read first, so it shows whether equal keys lie side by side. The same files always give the same
 * sample.
 */
public final class RowSample {
  private static final int STRETCH = 8192;

  /**
   * The driver holds the sampled columns of one row group, and they may take this share of its
   * heap.
   */
  private static final int SHARE_OF_HEAP = 8;

  /** A column has few values if both stretches have the same ones in this share of their rows. */
  private static final double SEEN_IN_BOTH = 0.9;

  private static final int TRUE = Boolean.TRUE.hashCode();

  /** By row and value. */
  private final List<int[]> first;

  private final List<int[]> second;

  private RowSample(List<int[]> first, List<int[]> second) {
    this.first = first;
    this.second = second;
  }

  static Optional<RowSample> of(PlanNode scan, List<Expression> values) {
    List<Attribute> columns = Trees.columnsIn(scan.plan, values);
    if (!(scan.plan instanceof Range || fitsTheDriver(scan.plan, columns))
        || values.stream()
            .anyMatch(
                value ->
                    !Expressions.isPure(value)
                        || value.containsPattern(TreePattern.PLAN_EXPRESSION()))) {
      return Optional.empty();
    }
    List<Expression> pruning =
        scan.scanConditions().stream()
            .filter(
                condition -> Estimates.prunes(condition, scan) && Expressions.neverFails(condition))
            .toList();
    try {
      return read(new DriverScan(Nodes.project(columns, Nodes.filter(pruning, scan.plan))), values);
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      // The query may never touch the file or the value that has failed.
      LoggerFactory.getLogger(RowSample.class).debug("No sample of {}", Names.tables(scan), e);
      return Optional.empty();
    }
  }

  private static boolean fitsTheDriver(LogicalPlan scan, List<Attribute> columns) {
    double share =
        columns.stream().mapToInt(column -> column.dataType().defaultSize()).sum()
            / (double) scan.schema().defaultSize();
    double task =
        Math.min(
            scan.stats().sizeInBytes().doubleValue(),
            (double) scan.conf().filesMaxPartitionBytes());
    return FileTables.listing(scan).isPresent()
        && Repeatable.readsTheSameTwice(scan)
        && SHARE_OF_HEAP * share * task < (double) Runtime.getRuntime().maxMemory();
  }

  private static Optional<RowSample> read(DriverScan scan, List<Expression> values) {
    Expression[] bound = values.stream().map(scan::bound).toArray(Expression[]::new);
    // A part of a file has no rows if no row group starts in it, so those with the most bytes come
    // first.
    int[] tasks =
        IntStream.of(0, scan.taskCount() / 2, 1)
            .filter(task -> task < scan.taskCount())
            .distinct()
            .toArray();
    List<int[]> rows = new ArrayList<>();
    for (int i = 0; i < tasks.length && rows.size() < 2 * STRETCH; i++) {
      scan.read(
          tasks[i], tasks.length == 1 ? 2 * STRETCH : STRETCH, row -> rows.add(hashes(bound, row)));
    }
    int half = rows.size() / 2;
    return half == 0
        ? Optional.empty()
        : Optional.of(new RowSample(rows.subList(0, half), rows.subList(half, rows.size())));
  }

  private static int[] hashes(Expression[] values, InternalRow row) {
    int[] hashes = new int[values.length];
    for (int i = 0; i < values.length; i++) {
      Object value = values[i].eval(row);
      hashes[i] =
          value instanceof byte[] bytes
              ? Arrays.hashCode(bytes)
              : value == null ? Integer.MIN_VALUE : value.hashCode();
    }
    return hashes;
  }

  /** The share of rows for which a condition is true. */
  public double share(int condition) {
    return Stream.concat(first.stream(), second.stream())
            .filter(row -> row[condition] == TRUE)
            .count()
        / (double) (first.size() + second.size());
  }

  /**
   * The share of rows that start a group, by the first {@code keys} values, in the later half of
   * each stretch. It only falls as a task reads on.
   */
  double newGroups(int keys) {
    int started = 0;
    for (List<int[]> stretch : List.of(first, second)) {
      Set<Long> seen = new HashSet<>();
      for (int i = 0; i < stretch.size(); i++) {
        long group = 0;
        for (int key = 0; key < keys; key++) {
          group = (group + stretch.get(i)[key]) * 0x9E3779B97F4A7C15L;
        }
        started += seen.add(group) && i >= stretch.size() / 2 ? 1 : 0;
      }
    }
    return Math.min(1, 2.0 * (started + 1) / (first.size() + second.size()));
  }

  private Map<Integer, Integer> counts(List<int[]> stretch, int value) {
    Map<Integer, Integer> counts = new HashMap<>();
    stretch.forEach(row -> counts.merge(row[value], 1, Integer::sum));
    return counts;
  }

  /**
   * How many distinct values the table has, or infinity if nothing shows that they are few.
   *
   * @param expected as many as a partner table has rows. The sample must bear that out, since most
   *     keys may have no partner.
   */
  double distinct(int value, double expected) {
    Map<Integer, Integer> here = counts(first, value);
    Map<Integer, Integer> there = counts(second, value);
    if (second.stream().filter(row -> here.containsKey(row[value])).count()
        >= SEEN_IN_BOTH * second.size()) {
      return Math.max(here.size(), there.size());
    }
    // By how often the values of one stretch come again in the other. Hot ones would say nothing
    // about the rest.
    double usual = Math.ceil(first.size() / (double) here.size());
    List<Integer> marked =
        here.keySet().stream().filter(key -> requireNonNull(here.get(key)) <= usual).toList();
    double caught = (double) marked.stream().filter(there::containsKey).count();
    return Math.max(expected, marked.size() * (double) there.size() / caught);
  }

  /** The share of rows that have the most common value. */
  double hottest(int value) {
    return Stream.of(first, second)
        .mapToDouble(
            stretch -> Collections.max(counts(stretch, value).values()) / (double) stretch.size())
        .max()
        .orElseThrow();
  }
}
