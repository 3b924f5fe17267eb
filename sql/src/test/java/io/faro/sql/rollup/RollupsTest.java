package io.faro.sql.rollup;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.RuleTest;
import io.faro.sql.conf.RuleSetting;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.ExpandExec;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RollupsTest extends RuleTest {
  private static final String GROUPED = "Expand(HashAggregate(Range))";

  RollupsTest() {
    super(RuleSetting.ROLLUPS);
  }

  @BeforeEach
  void tables() {
    view(
        "sales",
        "select if(id % 13 = 0, null, id % 10) as a, string(id % 7) as b, id as ticket, int(id % 3) as n, cast(id % 997 as decimal(15,2)) as price from range(400000)");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "select a, b, grouping_id(), count(*), sum(price), avg(price), avg(n), min(ticket), sum(a) from sales group by rollup(a, b)",
        "select a, b, sum(ticket), count(distinct n), max(b) from sales group by cube(a, b)",
        "select a, b, count(a) filter (where n = 1) from sales group by grouping sets ((a), (b), (a), ())",
        "select b, count(distinct a), count(distinct n), sum(price), count(*), count(a) from sales group by b",
        "select count(distinct a), sum(distinct n), avg(price) from sales"
      })
  void onlyGroupsAreExpanded(String sql) {
    assertThat(fires(sql, GROUPED).total(ExpandExec.class, "numOutputRows")).isLessThan(5_000);
  }

  @Test
  void aChainOfAliasesIsNotWrittenOut() {
    Dataset<Row> rows = spark.range(10).toDF("x");
    for (int step = 0; step < 30; step++) {
      rows = rows.selectExpr("if(x > 5, x - 1, x) as x");
    }
    rows.createOrReplaceTempView("chain");
    spark.conf().unset("spark.faro.sql.mergedScans");
    doesNotFire("select count(*) from chain group by rollup(x)", "nothing shows");
    assertThat(run("select sum(x) from chain union all select max(x) from chain").rows())
        .hasToString("[[35], [5]]");
  }

  @Test
  void aSampleComputesNoHugeValueThatTheQuerySkips() {
    view("bars", "select if(id % 100 = 0, 2000000000, int(id % 5)) as n from range(2000000)");
    doesNotFire(
        "select count(*) from (select repeat('*', n) s from bars where n < 10) group by rollup(s)",
        "nothing shows");
  }

  @Test
  void noRowsGiveWhatTheyGiveOnSpark() {
    force();
    fires("select a, count(*) from sales where hash(ticket) = 0 group by rollup(a)", "");
    fires(
        "select count(distinct a), count(distinct b), count(*) from sales where hash(ticket) = 0",
        "");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      select count(ticket) from (select ticket from sales group by rollup(a, ticket)) | nothing shows that enough
      select a, sum(double(n)) from sales group by rollup(a)                            | `sum` of these values
      select sum(ticket div n) filter (where n <> 0) from sales group by rollup(a)      | `sum` of these values
          select count(*) from sales group by rollup(double(n))                             | a floating-point number
      select a, count(*), rand(1) * 0 from sales group by rollup(a)                     | would notice
      """)
  void itDeclinesWithItsReason(String sql, String reason) {
    doesNotFire(sql, reason);
  }
}
