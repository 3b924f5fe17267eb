package io.faro.sql.window;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.sql.OperatorTest;
import io.faro.sql.conf.RuleSetting;
import io.faro.sql.operator.StepExec;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WindowsTest extends OperatorTest {
  private static final String WINDOW = "FaroWindow";
  private static final String CALLS =
      "row_number() over w, rank() over w, dense_rank() over w, lag(text) over w, lead(wide, 3) over w, lag(tiny, 200, tinyint(7)) over w,"
          + " sum(price) over (w rows unbounded preceding), max(text) over (w rows unbounded preceding), sum(small) over w, avg(wide) over w, count(bytes) over w,"
          + " lead(list, 0) over w, min(real) over (w rows between unbounded preceding and unbounded following), last(day, true) over w";

  WindowsTest() {
    super(RuleSetting.WINDOWS);
  }

  private static String query(String calls, String window) {
    return "select *, "
        + calls.replace("(w ", "(" + window + " ").replace("over w", "over (" + window + ")")
        + " from t";
  }

  @Test
  void anyWindowGivesSparksRows() {
    rows(6_000);
    SplittableRandom random = new SplittableRandom(1);
    for (int round = 0; round < 12; round++) {
      String partition =
          round % 4 == 0 ? "" : "partition by " + String.join(", ", someColumns(random, 2));
      assertThat(
              sameRows(query(CALLS, partition + " order by " + anyOrder(random, 2)), WINDOW)
                  .shape())
          .doesNotContain("(Window(");
    }
  }

  @Test
  void aPartitionThatMustWaitSpills() {
    rows(60_000);
    assertThat(
            metric(
                spilling(query("sum(price) over w", "partition by flag"), WINDOW, 3_000, true),
                WINDOW,
                "spillSize"))
        .isPositive();
  }

  @Test
  void moreThan64ColumnsKeepTheirNulls() {
    rows(6_000);
    sameRows(
        query(
            IntStream.range(0, 60)
                .mapToObj(i -> "lag(text, " + i + ") over w")
                .collect(Collectors.joining(", ")),
            "partition by small order by id"),
        WINDOW);
  }

  @Test
  void anErrorBeyondALimitIsNotRaised() {
    String sql =
        "select sum(4000000000000000000 + id) over (order by id rows unbounded preceding) from range(10)";
    assertThat(checked(sql + " limit 1").shape()).contains(WINDOW);
    assertThatThrownBy(() -> run(sql)).hasMessageContaining("ARITHMETIC_OVERFLOW");
  }

  @Test
  void leavesOtherFramesAndFunctionsToSpark() {
    rows(6_000);
    doesNotFire("select sum(tiny) over (order by id rows 2 preceding) from t", "no `sum`");
    doesNotFire("select ntile(3) over (order by id) from t", "no `ntile`");
    doesNotFire("select lag(tiny) ignore nulls over (order by id) from t", "no `lag`");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "max(text) over (partition by id div 100)",
        "lag(text, 250) over (partition by id div 2 order by id)",
        "lead(text, 250) over (partition by id div 300 order by id)"
      })
  void largeValuesEndTheirBlock(String call) {
    Result result =
        sameRows(
            "select id, %s from (select id, repeat(string(id), if(id %% 100 = 99, 20000, 1)) text from range(0, 900, 1, 1))"
                .formatted(call),
            "FaroWindow");
    SparkPlan window = result.operators(StepExec.class).get(0);
    assertThat(window.execute().toJavaRDD().mapPartitions(WindowsTest::largestBlock).collect())
        .isNotEmpty()
        .allMatch(words -> words < 50_000);
  }

  private static Iterator<Integer> largestBlock(Iterator<InternalRow> rows) {
    int words = 0;
    while (rows.hasNext()) {
      words = Math.max(words, ((long[]) ((UnsafeRow) rows.next()).getBaseObject()).length);
    }
    return List.of(words).iterator();
  }

  @Test
  void aUdfThatFailsBeyondALimitIsNoError() {
    spark
        .udf()
        .register(
            "checked",
            (UDF1<Long, Long>) id -> id == null ? 0 : 1 / (500 - id),
            DataTypes.LongType);
    assertThat(
            checked(
                    "select id, sum(u) over (partition by k order by id) from (select *, checked(lag(id) over (partition by k order by id)) u"
                        + " from (select id div 10 k, id from range(0, 1000, 1, 1))) limit 3")
                .shape())
        .contains("FaroWindow");
  }
}
