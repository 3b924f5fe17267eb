package io.faro.sql.pushdown;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.sql.RuleTest;
import io.faro.sql.conf.RuleSetting;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EarlyAggregatesTest extends RuleTest {
  private static final String GROUPED = "Exchange(HashAggregate(Range))";

  EarlyAggregatesTest() {
    super(RuleSetting.EARLY_AGGREGATES);
  }

  @BeforeEach
  void tables() {

    view(
        "sales",
        "select id % 1000 as k, id as ticket, int(id % 7) as n, if(id % 5 = 0, null, cast(id % 997 as decimal(7,2))) as price from range(400000)");
    // Each key has two partners, and half of the sales have none.
    view("people", "select id % 500 as k, id % 9 as town from range(1000)");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "count(*), count(price), sum(n), sum(ticket), min(price), max(n)",
        "sum(price), avg(price), avg(n), sum(price * n / 3), avg(price * n)",
        "sum(price) filter (where n > 2), max(town), count(distinct town)"
      })
  void theJoinShufflesGroups(String functions) {
    String sql = "select town, " + functions + " from sales join people using (k) group by town";
    assertThat(fires(sql, GROUPED).shuffled()).isLessThan(10_000);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "people left join sales using (k)",
        "sales full join people using (k)",
        "people right join sales using (k)"
      })
  void aRowWithoutAPartnerCountsAsBefore(String join) {
    view("people", "select id + 900 as k, id as town from range(200)");
    fires("select town, count(price), sum(price), avg(n) from " + join + " group by town", GROUPED);
  }

  @Test
  void noRowsGiveACountOfZero() {
    force();
    fires(
        "select count(*), sum(n) from sales join (select * from people where hash(k) = 0) using (k)",
        "");
  }

  @Test
  void aGroupWithoutAPartnerDoesNotOverflow() {
    view(
        "big",
        "select id % 1000 as k, if(id % 1000 < 500, -id * 1000000, 9223372036854775807) as x from range(400000)");
    fires("select town, sum(x) from big join people using (k) group by town", GROUPED);
    assertThatThrownBy(
            () -> run("select sum(x) from big join (select id as k from range(1000)) using (k)"))
        .hasMessageContaining("ARITHMETIC_OVERFLOW");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      sum(n)                              | sales join range(900000) on ticket = id | nothing shows that enough
      sum(n)                              | (select * from sales limit 9) join people using (k) | nothing shows
      sum(double(n))                      | sales join people using (k)             | `sum` of these values
      first(n * 0)                        | sales join people using (k)             | `first` of these values
      sum(cast(ticket as decimal(38,2)))  | sales join people using (k)             | `sum` of these values
      try_sum(ticket)                     | sales join people using (k)             | `try_sum` of these values
      sum(6 div (sales.k - 700))          | sales join people using (k)             | could fail on a row that has no partner
      sum(n * town)                       | sales join people using (k)             | read both sides
      """)
  void itDeclinesWithItsReason(String function, String from, String reason) {
    doesNotFire("select " + function + " from " + from, reason);
  }

  @Test
  void theRowsOfAPaddedSideAreNotCountedThere() {
    force();
    Result result =
        checked(
            "select count(*) from (select id + 990 as k from range(20)) left join sales using (k)");
    assertThat(result.decisions()).contains("A partial aggregate");
  }

  @Test
  void aFewHotKeysAmongUniqueOnesAreNoEvidence() {
    view("visits", "select if(id % 5 = 0, id % 100, id) as k, int(id % 7) as n from range(400000)");
    doesNotFire("select sum(n) from visits join people using (k)", "nothing shows that enough");
  }

  @Test
  void filesAreSampledWithoutAJob(@TempDir Path folder) throws Exception {
    table(
        folder,
        "orders",
        "select xxhash64(id div 10) as k, xxhash64(id) as ticket from range(0, 400000, 1, 2)");
    AtomicLong jobs = new AtomicLong();
    listen(
        new SparkListener() {
          @Override
          public void onJobStart(SparkListenerJobStart start) {
            jobs.incrementAndGet();
          }
        },
        () ->
            assertThat(decisions("select max(ticket) from orders join people using (k)"))
                .contains("in `orders`, about 10 rows"));
    assertThat(jobs).hasValue(0);
  }

  @Test
  void groupsThatAreWrittenStayInKeyOrder() {
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", "200k");
    view("people", "select id as k from range(100000)");
    String sql = "select k, sum(n) from sales join people using (k) group by k";
    assertThat(fires(sql, "SortMergeJoin").rows()).isEqualTo(withoutRules(sql).rows());
  }

  @Test
  void aJoinFilterPassesThePartialAggregate() {
    forceFilters();
    Result result =
        fires(
            "select sum(n) from sales join people using (k)",
            "HashAggregate(FaroJoinFilter(Range))");
    assertThat(result.plan().toString()).doesNotContain("never pauses");
    assertThat(result.dropped()).isEqualTo(200_000);
  }

  @Test
  void aPlanThatIsOptimisedTwiceGivesTheSameRows() {
    String sql = "select distinct k from sales left semi join people using (k)";
    LogicalPlan once = spark.sql(sql).queryExecution().optimizedPlan();
    Dataset<Row> twice =
        org.apache.spark.sql.classic.Dataset.ofRows(
            (org.apache.spark.sql.classic.SparkSession) spark, once);
    assertThat(twice.collectAsList()).hasSize(500);
  }

  @Test
  void aScalarSubqueryStillFailsOnASecondRow() {
    force();
    assertThatThrownBy(
            () ->
                run(
                    "select sum(v) from (select (select n from sales where k = p.id) v from range(9) p)"))
        .hasMessageContaining("SCALAR_SUBQUERY_TOO_MANY_ROWS");
  }

  @Test
  void theGroupsOfManyTasksAreNotBroadcastAsIfTheyWereDistinct(@TempDir Path folder) {
    spark.conf().set("spark.sql.cbo.enabled", true);
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", "100k");
    spark.table("sales").write().option("path", folder.toString()).saveAsTable("analysed");
    try {
      spark.sql("analyze table analysed compute statistics for all columns");
      doesNotFire(
          "select sum(n) from analysed join range(100000) on k = id", "another kind of join");
    } finally {
      spark.sql("drop table analysed");
    }
  }

  @Test
  void aShuffleThatTwoJoinsShareStaysShared() {
    doesNotFire(
        "select town, sum(n) from sales join people using (k) group by town union all select n, id from sales join range(9) on k = id",
        "run a shuffle once for several joins");
  }
}
