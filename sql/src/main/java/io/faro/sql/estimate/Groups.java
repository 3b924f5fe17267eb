package io.faro.sql.estimate;

import io.faro.sql.compat.Trees;
import io.faro.sql.plan.JoinKeys;
import io.faro.sql.plan.JoinSides;
import io.faro.sql.plan.Lineage;
import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.plans.logical.ColumnStat;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import scala.Option;

/**
 * Evidence on how a node's rows fall into groups. It follows the keys down to the largest scan,
 * whose rows drive the node's, and samples that. Without evidence, each row counts as a group.
 */
public final class Groups {
  /** With fewer rows, compiling another operator costs more than it can save. */
  public static final double LEAST_ROWS = 2 * Costs.JOB;

  /**
   * Below a join, grouping pays from this many rows of a task in each group. A row costs about half
   * as much in an aggregate as in a shuffle, and a group somewhat more.
   */
  public static final double LEAST_ROWS_PER_GROUP = 3;

  /** Keys that a join looks up in a smaller table, which has a row for each of their values. */
  private record Lookup(int keyCount, double rows) {}

  private final Estimates estimates;
  private PlanNode node;

  /** The group's keys, as values of the node's columns. */
  private List<Expression> keys;

  /** Join keys that decide the group's other keys, for one lookup after another. */
  private List<Expression> foreignKeys = List.of();

  private final List<Lookup> lookups = new ArrayList<>();

  /** The values by which rows are dropped on the way. */
  private List<Expression> tested = List.of();

  private double kept = 1;
  private boolean shuffled;

  public Groups(PlanNode top, List<? extends Expression> groupKeys, Estimates estimates) {
    this.estimates = estimates;
    node = top;
    keys = List.copyOf(groupKeys);
    while ((node.plan instanceof Project
            || node.plan instanceof Filter
            || node.plan instanceof Union
            || node.plan instanceof Join)
        && Lineage.areSmall(sampled())) {
      descend();
    }
  }

  private void descend() {
    PlanNode child =
        node.plan instanceof Join join && JoinSides.stopsAtFirstMatch(join.joinType())
            ? node.children.get(0)
            : Collections.max(node.children, Comparator.comparingDouble(estimates::rowsBelow));
    if (node.plan instanceof Project project) {
      rename(values -> Lineage.withoutAliases(values, Trees.results(project)));
    } else if (node.plan instanceof Union) {
      rename(
          values -> Lineage.substitute(values, Trees.output(node.plan), Trees.output(child.plan)));
    } else if (node.plan instanceof Filter filter) {
      List<Expression> conditions =
          Trees.conjuncts(filter.condition()).stream()
              .filter(part -> !(part instanceof IsNotNull))
              .toList();
      tested = concat(tested, Trees.columnsIn(child.plan, conditions));
      kept *= conditions.stream().mapToDouble(Estimates::kept).reduce(1, (a, b) -> a * b);
    } else {
      passJoin(node.children.indexOf(child));
    }
    node = child;
  }

  private void rename(UnaryOperator<List<Expression>> below) {
    keys = below.apply(keys);
    foreignKeys = below.apply(foreignKeys);
    tested = below.apply(tested);
  }

  private void passJoin(int side) {
    LogicalPlan own = node.children.get(side).plan;
    PlanNode other = node.children.get(1 - side);
    List<Expression> joinKeys = node.joinKeys().side(side);
    rename(values -> Lineage.substitute(values, node.joinKeys().side(1 - side), joinKeys));
    List<Expression> all = concat(keys, foreignKeys);
    if (!Trees.columnsIn(other.plan, all).isEmpty()) {
      // What comes from the other side is decided by the join's keys. Without any, take the whole
      // row.
      List<Expression> deciding = joinKeys.isEmpty() ? List.copyOf(Trees.output(own)) : joinKeys;
      if (!Trees.columnsIn(other.plan, foreignKeys).isEmpty()) {
        keys = all;
        foreignKeys = List.of();
        lookups.clear();
      }
      keys =
          ownParts(keys, own).stream()
              .filter(key -> deciding.stream().noneMatch(key::semanticEquals))
              .toList();
      foreignKeys = concat(foreignKeys, deciding);
      lookups.add(new Lookup(deciding.size(), estimates.rowsBelow(other)));
    }
    double keptByOther = Estimates.keptBelow(other);
    kept *= keptByOther;
    shuffled |= node.isShuffleJoin();
    tested =
        ownParts(keptByOther < 1 || node.isShuffleJoin() ? concat(tested, joinKeys) : tested, own);
  }

  private static List<Expression> ownParts(List<Expression> values, LogicalPlan own) {
    return values.stream()
        .flatMap(
            value ->
                JoinKeys.comesFrom(value, own)
                    ? Stream.of(value)
                    : Trees.columnsIn(own, List.of(value)).stream())
        .toList();
  }

  private static List<Expression> concat(
      List<? extends Expression> some, List<? extends Expression> others) {
    return Stream.<Expression>concat(some.stream(), others.stream()).toList();
  }

  /** Of the driving scan, or 0 if something other than a scan drives the rows. */
  public double scannedRows() {
    return node.isScan() ? estimates.rows(node) : 0;
  }

  /** The rows that reach the top. */
  public double rows() {
    return scannedRows() * kept;
  }

  private List<Expression> sampled() {
    return concat(concat(keys, foreignKeys), tested);
  }

  private Optional<RowSample> sample() {
    return node.isScan() ? estimates.sample(node, sampled()) : Optional.empty();
  }

  /**
   * How many of one task's rows fall into a group, at least. It takes no sample if the tables'
   * sizes show that there are {@code enough}.
   *
   * @param partnerRows those of a table that has each value of the first key once, or infinity
   */
  public double rowsPerGroup(double enough, double partnerRows) {
    double known = rowsOfATask() / groups(this::analysed);
    if (known >= enough) {
      return known;
    }
    int keyCount = keys.size() + foreignKeys.size();
    return sample()
        .map(
            sample ->
                DoubleStream.of(
                        // A condition keeps or drops a group whole if it tests the group's keys.
                        1 / sample.newGroups(keyCount + tested.size()),
                        shuffled ? 1 : kept / sample.newGroups(keyCount),
                        rowsOfATask()
                            / groups(
                                key ->
                                    Math.min(
                                        analysed(key),
                                        sample.distinct(
                                            key,
                                            key == 0 ? partnerRows : Double.POSITIVE_INFINITY))))
                    .max()
                    .orElseThrow())
        .orElse(Math.max(1, known));
  }

  private double groups(IntToDoubleFunction distinct) {
    double groups = 1;
    int key = 0;
    for (; key < keys.size(); key++) {
      groups *= distinct.applyAsDouble(key);
    }
    for (Lookup lookup : lookups) {
      double values =
          IntStream.range(key, key + lookup.keyCount())
              .mapToDouble(distinct)
              .reduce(1, (a, b) -> a * b);
      groups *= lookup.rows() > 0 ? Math.min(lookup.rows(), values) : values;
      key += lookup.keyCount();
    }
    return Math.max(1, groups);
  }

  /** The distinct values of a key by the table's statistics, or infinity. */
  private double analysed(int key) {
    Expression value = concat(keys, foreignKeys).get(key);
    if (value.foldable()) {
      return 1;
    }
    Option<ColumnStat> column =
        node.isScan() && value instanceof Attribute named
            ? node.plan.stats().attributeStats().get(named)
            : Option.empty();
    return column.isDefined() && column.get().distinctCount().isDefined()
        ? column.get().distinctCount().get().doubleValue()
        : Double.POSITIVE_INFINITY;
  }

  /** A shuffle by the keys brings a group's rows together, from whichever task they come. */
  private double rowsOfATask() {
    if (!node.isScan()) {
      return 0;
    }
    double bytes = node.plan.stats().sizeInBytes().doubleValue();
    double tasks =
        Math.max(
            bytes / (double) node.plan.conf().filesMaxPartitionBytes(),
            Math.min(
                SparkSession.active().sparkContext().defaultParallelism(),
                bytes / (double) node.plan.conf().filesOpenCostInBytes()));
    return rows() / (shuffled ? 1 : Math.max(1, tasks));
  }

  /**
   * Whether the sample shows one of the keys to have no value in more than this share of the rows.
   */
  public boolean isSpreadWithin(double share) {
    return !keys.isEmpty()
        && sample()
            .filter(
                sample ->
                    IntStream.range(0, keys.size()).anyMatch(key -> sample.hottest(key) <= share))
            .isPresent();
  }
}
