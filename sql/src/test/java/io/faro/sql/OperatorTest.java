package io.faro.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.conf.RuleSetting;
import io.faro.sql.operator.StepExec;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * The base of the tests of Faro's own operators. The view {@code t} has an {@code id}, and a column
 * of each type with its hard cases.
 */
public abstract class OperatorTest extends RuleTest {
  private static final String FORCED_SPILLS = "spark.shuffle.spill.numElementsForceSpillThreshold";

  /** Each has a seeded number {@code %1$s} to draw on. */
  private static final Map<String, String> VALUES =
      new TreeMap<>(
          Map.ofEntries(
              Map.entry("flag", "%1$s %% 2 = 0"),
              Map.entry("tiny", "tinyint(%1$s %% 256 - 128)"),
              Map.entry("small", "smallint(%1$s %% 9 * 8000 - 32000)"),
              Map.entry(
                  "number",
                  "array(-2147483648, -1, 0, 1, 2147483647, int(%1$s %% 900))[%1$s %% 6]"),
              Map.entry(
                  "big",
                  "array(-9223372036854775808L, -9223372036854775807L, -1, 9223372036854775806L, 9223372036854775807L, %1$s)[%1$s %% 6]"),
              Map.entry(
                  "single",
                  "array(float('NaN'), float('-0.0'), 0f, float('-inf'), -1.5f, float(%1$s %% 50))[%1$s %% 6]"),
              Map.entry(
                  "real",
                  "array(double('NaN'), double('-0.0'), 0d, double('inf'), -1e-300, double(%1$s %% 50))[%1$s %% 6]"),
              Map.entry("price", "cast((%1$s %% 2001 - 1000) / 100 as decimal(12,2))"),
              Map.entry(
                  "wide",
                  "cast(concat(if(%1$s %% 2 = 0, '-', ''), array('0', '128', '9223372036854775807', '9223372036854775808', '18446744073709551616',"
                      + " '99999999999999999999999999', string(%1$s))[%1$s %% 7]) as decimal(27,1))"),
              Map.entry(
                  "text",
                  "concat(substring('aaaaaaaaaaaaaaaaaaaaaaaa', 1, %1$s %% 19), array('', '\\u0000', 'A', 'b', 'é', '😀', string(%1$s %% 40))[%1$s %% 7])"),
              Map.entry("bytes", "unhex(repeat(array('00', 'ff', '7f80')[%1$s %% 3], %1$s %% 11))"),
              Map.entry("day", "date_add(date'2000-01-01', int(%1$s %% 70 - 35) * 500)")));

  protected static final List<String> COLUMNS = List.copyOf(VALUES.keySet());

  protected OperatorTest(RuleSetting rule) {
    super(rule);
    // Only without these is the order of Spark's own rows defined.
    spark.conf().set("spark.sql.sort.enableRadixSort", false);
    spark.conf().set("spark.sql.codegen.aggregate.map.twolevel.enabled", false);
    spark.conf().set("spark.sql.adaptive.coalescePartitions.enabled", false);
  }

  /** The rows are cached, so they are made once. */
  protected void rows(int count) {
    String values =
        VALUES.entrySet().stream()
            .map(
                column ->
                    "if(pmod(xxhash64(id, '%s'), 9) = 0, null, %s) %s"
                        .formatted(
                            column.getKey(),
                            column
                                .getValue()
                                .formatted(
                                    "int(pmod(xxhash64('"
                                        + column.getKey()
                                        + "', id), 1000000007))"),
                            column.getKey()))
            .collect(Collectors.joining(", "));
    spark
        .sql(
            "select *, array(id) list, if(flag, struct(text), null) pair from (select id, %s from range(0, %d, 1, 2))"
                .formatted(values, count))
        .cache()
        .createOrReplaceTempView("t");
  }

  protected static List<String> someColumns(SplittableRandom random, int most) {
    return random
        .ints(0, COLUMNS.size())
        .distinct()
        .limit(random.nextInt(1, most + 1))
        .mapToObj(COLUMNS::get)
        .toList();
  }

  protected static String anyOrder(SplittableRandom random, int most) {
    return someColumns(random, most).stream()
        .map(
            column ->
                column
                    + List.of("", " desc", " nulls last", " desc nulls first")
                        .get(random.nextInt(4)))
        .collect(Collectors.joining(", "));
  }

  /** The sum of a metric over Faro's operators of this name. */
  protected static long metric(Result result, String operator, String key) {
    return result.operators(StepExec.class).stream()
        .filter(step -> step.nodeName().equals(operator))
        .mapToLong(step -> step.longMetric(key).value())
        .sum();
  }

  /** Faro's operators must give the very bytes of Spark's, in the same order. */
  protected Result sameRows(String sql, String operator) {
    return compared(sql, operator, Integer.MAX_VALUE, true);
  }

  /** The same while every table and sorter of Faro's spills at so many rows. */
  protected Result spilling(String sql, String operator, int rows, boolean isOrdered) {
    // Spark's own sort would spill too, and lose the order of ties.
    spark.conf().set("spark.faro.sql.sorts", "auto");
    return compared(sql, operator, rows, isOrdered);
  }

  private Result compared(String sql, String operator, int spillRows, boolean isOrdered) {
    spark.conf().set("spark.faro.sql.enabled", "off");
    List<InternalRow> expected = rowsOf(spark.sql(sql).queryExecution().executedPlan());
    spark.conf().unset("spark.faro.sql.enabled");
    Result result = new Result(List.of(), spark.sql(sql).queryExecution());
    SparkEnv.get().conf().set(FORCED_SPILLS, "" + spillRows);
    try {
      List<InternalRow> actual = rowsOf(result.plan());
      assertThat(actual.size()).as(sql).isEqualTo(expected.size());
      if (isOrdered) {
        IntStream.range(0, actual.size())
            .forEach(i -> assertThat(actual.get(i)).as(sql).isEqualTo(expected.get(i)));
      } else {
        assertThat(counted(actual).equals(counted(expected))).as(sql).isTrue();
      }
    } finally {
      SparkEnv.get().conf().remove(FORCED_SPILLS);
    }
    assertThat(metric(result, operator, "numOutputRows")).as(sql).isPositive();
    return result;
  }

  /**
   * Written anew, since Spark's cache leaves less room for a wide decimal than its projections do.
   */
  private static List<InternalRow> rowsOf(SparkPlan plan) {
    UnsafeProjection copy = UnsafeProjection.create(plan.schema());
    return Stream.of(plan.executeCollect())
        .<InternalRow>map(row -> copy.apply(row).copy())
        .toList();
  }

  private static Map<InternalRow, Long> counted(List<InternalRow> rows) {
    return rows.stream().collect(Collectors.groupingBy(row -> row, Collectors.counting()));
  }
}
