package io.faro.tools.plans;

import io.faro.sql.estimate.Costs;
import io.faro.sql.estimate.Groups;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.analysis.FunctionRegistry$;

/**
 * The conditions of the SQL rules, as far as a logged plan shows them. The rules guess at numbers
 * of rows, and here they are known.
 */
record RuleConditions(ToDoubleFunction<Operator> rows) {
  /** Of the scans of Spark's newer interface, only Iceberg's is. */
  private static final Pattern READ_TWICE =
      Pattern.compile(
          "(?i)Scan (\\w+ )?(parquet|orc|In-memory)|BatchScan .*groupedBy=|.*IcebergScan|Range|InMemoryTableScan|LocalTableScan");

  private static final Pattern TEXT_FILES = Pattern.compile("(?i)Scan (csv|json|text|xml|avro)");
  private static final Pattern UDF = Pattern.compile("UDF[(#]");
  private static final Pattern USERS_CODE =
      Pattern.compile(
          ".*(Python|Pandas|InArrow|ExistingRDD|Object$|MapPartitions|MapElements|MapGroups|CollectMetrics).*");
  private static final Pattern CALL = Pattern.compile("(?<![\\w.#])([a-z]\\w*)\\(");
  private static final Pattern INTERNAL_FUNCTION =
      Pattern.compile(
          "might_contain|dynamicpruning|known|static_?invoke|invoke|normalizenan|checkoverflow|atleastnnonnulls|gettimestamp|precisetimestamp|toprettystring|decimal|varchar");
  private static final Pattern INEXACT_KEYS = Pattern.compile("normalizenanandzero|collationkey");
  private static final Pattern CONDITION =
      Pattern.compile("[=<>]| (IN|INSET|LIKE|RLIKE) |(isnull|Contains|StartsWith|EndsWith)\\(");
  private static final Pattern FUNCTION =
      Pattern.compile("(?:^|\\), )(?:partial_|merge_|finalmerge_)?(\\w+)\\(");
  private static final Pattern NO_KEYS =
      Pattern.compile("keys?=\\[\\]|\\[(Partial|PartialMerge|Final|, )+\\], \\[[^\\[]*$");
  private static final Pattern COLUMN = Pattern.compile("\\w+#\\d+");
  private static final Pattern MOVING_FRAME =
      Pattern.compile(
          "specifiedwindowframe\\(\\w+, (?!unboundedpreceding\\$\\(\\), (currentrow|unbounded))");
  private static final Pattern WINDOW_FUNCTION =
      Pattern.compile("(?:^Window \\[|#\\d+L?, )(\\w+)\\(.*? windowspecdefinition\\((.*?)\\) AS ");

  private static final Set<String> WITH_EFFECTS =
      Set.of("rand", "randn", "uuid", "raise_error", "monotonically_increasing_id");
  private static final Set<String> SPLIT_IN_TWO = Set.of("count", "sum", "avg", "min", "max");
  private static final Set<String> ACCUMULATED =
      Set.of("count", "sum", "avg", "min", "max", "min_by", "max_by", "first", "last");
  private static final Set<String> WITHOUT_A_FRAME =
      Set.of("row_number", "rank", "dense_rank", "lag", "lead");

  static boolean runsUsersCode(Operator node) {
    return USERS_CODE.matcher(node.name()).matches() || UDF.matcher(node.text()).find();
  }

  /** Whether a join filter or a stage filter would drop rows of this side. */
  boolean getsAFilter(Operator join, int side) {
    Operator source = join.inputs().get(1 - side);
    double stake = stakeIn(join.inputs().get(side));
    if (stake < Costs.LEAST_STAKE_OF_A_JOB
        || INEXACT_KEYS.matcher(join.firstList()).find()
        || join.subtree().stream().anyMatch(node -> runsUsersCode(node) || hasEffects(node))) {
      return false;
    }
    boolean isSelective = source.subtree().stream().anyMatch(RuleConditions::hasCondition);
    if (source.scans().allMatch(RuleConditions::isReadTwice)) {
      double dropped =
          isSelective || join.width() > 1 ? 1 - Costs.LEAST_KEPT : 1 - Costs.PASSED_BY_WHOLE_TABLE;
      return dropped * stake
          > Costs.JOB
              + Costs.READING_A_VALUE
                  * join.width()
                  * source.scans().mapToDouble(rows).max().orElse(0);
    } else if (source.subtree().stream().noneMatch(Operator::isShuffle)) {
      // From its broadcast, for which Comet has no filter.
      return source.scans().count() == 1
          && join.subtree().stream().noneMatch(node -> node.text().startsWith("Comet"));
    }
    return source
            .scans()
            .allMatch(scan -> TEXT_FILES.matcher(scan.name()).lookingAt() || isReadTwice(scan))
        && Costs.ofStageFilter(rows.applyAsDouble(source))
            <= Costs.mostForStageFilter(isSelective) * stake;
  }

  private static boolean isReadTwice(Operator scan) {
    return READ_TWICE.matcher(scan.name() + " " + scan.text()).lookingAt();
  }

  /** Whether one scan would serve the totals of both. */
  static boolean areMerged(Operator scan, Operator other) {
    Set<String> columns = new HashSet<>(scan.columnNames());
    columns.addAll(other.columnNames());
    return isReadTwice(scan)
        && partitionsOf(scan).equals(partitionsOf(other))
        && columns.size() <= Costs.MOST_WIDENING * Math.min(scan.width(), other.width());
  }

  private static String partitionsOf(Operator scan) {
    return StringUtils.defaultString(
            StringUtils.substringBetween(scan.text(), "PartitionFilters: [", "]"))
        .replaceAll("#\\d+", "");
  }

  /** A plan shows a registered UDF like any other function. */
  private static boolean hasEffects(Operator node) {
    return (node.name().equals("Filter") || node.name().equals("Project"))
        && CALL.matcher(node.text())
            .results()
            .map(call -> call.group(1))
            .anyMatch(
                name ->
                    WITH_EFFECTS.contains(name)
                        || !(FunctionRegistry$.MODULE$.expressions().contains(name)
                            || INTERNAL_FUNCTION.matcher(name).lookingAt()));
  }

  private static boolean hasCondition(Operator node) {
    return CONDITION
        .matcher(node.name().equals("Filter") ? node.text() : partitionsOf(node))
        .find();
  }

  private double stakeIn(Operator side) {
    return side.subtree().stream()
        .mapToDouble(
            node ->
                node.isShuffle()
                    ? rows.applyAsDouble(node)
                    : node.isAggregate() ? Costs.AGGREGATING_A_ROW * inputRows(node) : 0)
        .sum();
  }

  private double inputRows(Operator node) {
    return node.inputs().stream().mapToDouble(rows).sum();
  }

  /**
   * The share of a side's rows that would be left by an early step of an aggregate above the join.
   */
  double leftByGrouping(Operator aggregate, Operator join, int side) {
    Operator own = join.inputs().get(side);
    Operator other = join.inputs().get(1 - side);
    Set<String> arguments =
        COLUMN
            .matcher(functionsOf(aggregate))
            .results()
            .map(MatchResult::group)
            .collect(Collectors.toSet());
    if (rows.applyAsDouble(own) < Groups.LEAST_ROWS
        || own.subtree().stream().noneMatch(Operator::isShuffle)
        || !SPLIT_IN_TWO.containsAll(functionNames(aggregate))
        || other
            .scans()
            .flatMap(scan -> COLUMN.matcher(scan.firstList()).results())
            .map(MatchResult::group)
            .anyMatch(arguments::contains)
        || own.scans()
            .anyMatch(
                scan -> arguments.stream().anyMatch(column -> isFloatingPoint(column, scan)))) {
      return 1;
    }
    double left =
        Math.max(rows.applyAsDouble(other), rows.applyAsDouble(aggregate))
            / rows.applyAsDouble(own);
    return left * Groups.LEAST_ROWS_PER_GROUP <= 1 ? left : 1;
  }

  private static boolean isFloatingPoint(String column, Operator scan) {
    String name = StringUtils.substringBefore(column, '#');
    return scan.text().contains(name + ":double") || scan.text().contains(name + ":float");
  }

  private static String functionsOf(Operator aggregate) {
    int named = aggregate.text().indexOf("functions=[");
    // Comet's line ends with its functions, and does not name that list.
    int start =
        named >= 0 ? aggregate.text().indexOf('[', named) : aggregate.text().lastIndexOf('[');
    return StringUtils.substringBefore(aggregate.text().substring(start + 1), ']');
  }

  private static List<String> functionNames(Operator aggregate) {
    String outermost = functionsOf(aggregate);
    for (String before = ""; !outermost.equals(before); ) {
      before = outermost;
      outermost = outermost.replaceAll("(\\([^()]*)\\([^()]*\\)", "$1");
    }
    return FUNCTION.matcher(outermost).results().map(found -> found.group(1)).toList();
  }

  static boolean hasKeys(Operator aggregate) {
    return !NO_KEYS.matcher(aggregate.text()).find();
  }

  /** Whether Faro has its own operator for this aggregate, window or sort. */
  static boolean isReplaced(Operator node) {
    if (runsUsersCode(node)) {
      return false;
    } else if (node.isAggregate()) {
      return hasKeys(node) && ACCUMULATED.containsAll(functionNames(node));
    }
    return WINDOW_FUNCTION
        .matcher(node.text())
        .results()
        .allMatch(
            call ->
                WITHOUT_A_FRAME.contains(call.group(1))
                    || (ACCUMULATED.contains(call.group(1))
                        && !MOVING_FRAME.matcher(call.group(2)).find()));
  }
}
