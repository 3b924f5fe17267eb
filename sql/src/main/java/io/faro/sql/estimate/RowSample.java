package io.faro.sql.estimate;

import io.faro.sql.compat.DriverScan;
import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.Nodes;
import io.faro.sql.compat.Trees;
import io.faro.sql.plan.Expressions;
import io.faro.sql.plan.Names;
import io.faro.sql.plan.PlanNode;
import io.faro.sql.plan.Repeatable;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.collections4.map.LRUMap;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Range;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.types.IntegralType;
import org.jspecify.annotations.Nullable;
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
  private static final int SHARE_OF_HEAP = 4;

  /** A column has few values if both stretches have the same ones in this share of their rows. */
  private static final double SEEN_IN_BOTH = 0.9;

  private static final int TRUE = Boolean.TRUE.hashCode();

  /** The samples that were used last, by their files and values. */
  private static final Map<String, RowSample> RECENT =
      Collections.synchronizedMap(new LRUMap<>(64));

  /** By value and row. The second stretch starts in the middle. */
  private final int[][] hashes;

  private final int half;

  private RowSample(int[][] hashes, int rows) {
    this.hashes = hashes;
    half = rows / 2;
  }

  static Optional<RowSample> of(PlanNode scan, List<Expression> values) {
    List<Attribute> columns = Trees.columnsIn(scan.plan, values);
    if (!(scan.plan instanceof Range || fitsTheDriver(scan.plan, columns))
        || !values.stream().allMatch(RowSample::isHarmless)) {
      return Optional.empty();
    }
    List<Expression> pruning =
        scan.scanConditions().stream()
            .filter(
                condition -> Estimates.prunes(condition, scan) && Expressions.neverFails(condition))
            .toList();
    Optional<String> name =
        FileTables.listing(scan.plan)
            .map(
                files ->
                    List.of(
                        FileTables.rootPaths(files),
                        files.sizeInBytes(),
                        scan.plan.schema(),
                        Trees.positions(values, scan.plan),
                        Trees.positions(pruning, scan.plan)))
            .map(parts -> DigestUtils.sha256Hex(parts.toString()));
    try {
      Optional<RowSample> sample =
          name.map(RECENT::get)
              .or(
                  () ->
                      read(
                          new DriverScan(Nodes.project(columns, Nodes.filter(pruning, scan.plan))),
                          values));
      name.ifPresent(known -> sample.ifPresent(rows -> RECENT.put(known, rows)));
      return sample;
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      // The query may never touch the file or the value that has failed.
      LoggerFactory.getLogger(RowSample.class).debug("No sample of {}", Names.tables(scan), e);
      return Optional.empty();
    }
  }

  /** The query may never compute it for these rows, so no number in them may decide its size. */
  private static boolean isHarmless(Expression value) {
    return Expressions.isPure(value)
        && !value.containsPattern(TreePattern.PLAN_EXPRESSION())
        && !value.exists(
            part ->
                !(part instanceof Cast || hasFixedSize(part))
                    && Trees.children(part).stream()
                        .anyMatch(
                            child ->
                                child.dataType() instanceof IntegralType && !child.foldable()));
  }

  private static boolean hasFixedSize(Expression value) {
    return UnsafeRow.isMutable(value.dataType());
  }

  /** A text is taken to fill its table. */
  private static boolean fitsTheDriver(LogicalPlan scan, List<Attribute> columns) {
    double share =
        !columns.stream().allMatch(RowSample::hasFixedSize)
            ? 1
            : columns.stream().mapToInt(column -> column.dataType().defaultSize()).sum()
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
    int[][] hashes = new int[bound.length][2 * STRETCH];
    AtomicInteger rows = new AtomicInteger();
    for (int i = 0; i < tasks.length && rows.get() < 2 * STRETCH; i++) {
      scan.read(
          tasks[i],
          Math.min(2 * STRETCH - rows.get(), tasks.length == 1 ? 2 * STRETCH : STRETCH),
          row -> {
            int index = rows.getAndIncrement();
            for (int value = 0; value < bound.length; value++) {
              hashes[value][index] = hash(bound[value].eval(row));
            }
          });
    }
    return rows.get() < 2 ? Optional.empty() : Optional.of(new RowSample(hashes, rows.get()));
  }

  private static int hash(@Nullable Object value) {
    return value instanceof byte[] bytes
        ? Arrays.hashCode(bytes)
        : value == null ? Integer.MIN_VALUE : value.hashCode();
  }

  /** The share of rows for which a condition is true. */
  public double share(int condition) {
    return matches(condition, 0, 2 * half) / (2.0 * half);
  }

  private long matches(int condition, int from, int to) {
    return Arrays.stream(hashes[condition], from, to).filter(hash -> hash == TRUE).count();
  }

  /** Whether a condition is true now and then throughout, and not only for a range of the rows. */
  boolean isScattered(int condition) {
    return IntStream.range(0, 4)
        .allMatch(part -> matches(condition, part * half / 2, (part + 1) * half / 2) > 0);
  }

  /**
   * The share of rows that start a group, by the first {@code keys} values, in the later half of
   * each stretch. It only falls as a task reads on.
   */
  double newGroups(int keys) {
    int started = 0;
    for (int first : List.of(0, half)) {
      Set<Long> seen = new HashSet<>(2 * half);
      for (int i = 0; i < half; i++) {
        long group = 0;
        for (int key = 0; key < keys; key++) {
          group = (group + hashes[key][first + i]) * 0x9E3779B97F4A7C15L;
        }
        started += seen.add(group) && i >= half / 2 ? 1 : 0;
      }
    }
    return Math.min(1, (started + 1.0) / half);
  }

  private Map<Integer, Integer> counts(int first, int value) {
    Map<Integer, Integer> counts = new HashMap<>(2 * half);
    Arrays.stream(hashes[value], first, first + half)
        .forEach(hash -> counts.merge(hash, 1, Integer::sum));
    return counts;
  }

  /**
   * How many distinct values the table has, or infinity if nothing shows that they are few.
   *
   * @param expected as many as a partner table has rows. The sample must bear that out, since most
   *     keys may have no partner.
   */
  double distinct(int value, double expected) {
    Map<Integer, Integer> here = counts(0, value);
    Map<Integer, Integer> there = counts(half, value);
    if (Arrays.stream(hashes[value], half, 2 * half).filter(here::containsKey).count()
        >= SEEN_IN_BOTH * half) {
      return Math.max(here.size(), there.size());
    }
    // By how often the values of one stretch come again in the other. Hot ones would say nothing
    // about the rest.
    double usual = Math.ceil(half / (double) here.size());
    here.values().removeIf(count -> count > usual);
    double caught = (double) here.keySet().stream().filter(there::containsKey).count();
    return Math.max(expected, here.size() * (double) there.size() / caught);
  }

  /** The share of rows that have the most common value. */
  double hottest(int value) {
    return Math.max(
            Collections.max(counts(0, value).values()),
            Collections.max(counts(half, value).values()))
        / (double) half;
  }
}
