package io.faro.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.spark.ui.RuleEvent;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each rule says what it has decided, and why. */
class ExplanationTest extends LocalSession {
  private static final String JOIN =
      "select sum(price) from sales join days using (day) where month = 3";

  @TempDir Path folder;

  @BeforeEach
  void tables() {
    spark.conf().set("spark.faro.sql.earlyAggregates", "off");
    view("sales", "select id % 1000 as day, id as price from range(1000000)");
    table(folder, "days", "select id as day, id % 100 as month from range(1000)");
  }

  private long gauge(String name) {
    return (Long)
        spark
            .sparkContext()
            .env()
            .metricsSystem()
            .getSourcesByName("faro")
            .head()
            .metricRegistry()
            .getGauges()
            .get(name)
            .getValue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aQueryThatRunsPostsEachDecisionOnceAndCountsIt(boolean adaptive) throws Exception {
    spark.conf().set("spark.sql.adaptive.enabled", adaptive);
    List<RuleEvent> events = new CopyOnWriteArrayList<>();
    AtomicLong id = new AtomicLong();
    long firedBefore = gauge("sql.joinFilters.fired");
    listen(
        new SparkListener() {
          @Override
          public void onOtherEvent(SparkListenerEvent event) {
            if (event instanceof RuleEvent decision) {
              events.add(decision);
            } else if (event instanceof SparkListenerSQLExecutionStart start) {
              id.set(start.executionId());
            }
          }
        },
        () -> {
          Dataset<Row> query = spark.sql(JOIN);
          assertThat(decisionsOf(query.queryExecution())).contains("A filter on");
          query.collectAsList();
        });
    assertThat(events).allMatch(event -> event.query() == id.get());
    assertThat(events.stream().map(RuleEvent::sentence))
        .containsExactlyInAnyOrder(
            "A filter on a range: it drops rows that have no partner in `days`.",
            "No filter on `days`: too few of its rows are shuffled before the join.",
            "A faster sort by `day`: it sorts by encoded keys.");
    assertThat(gauge("sql.joinFilters.fired")).isEqualTo(firedBefore + 1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          sales left join days using (day)                                  | the join keeps its rows that have no partner
          sales join days on double(sales.day) = double(days.day)           | the join has no equal keys
          (select * from sales limit 900000) join days using (day)          | its key comes through a limit
          sales join (select max(day) as day from days) using (day)         | the other side's key comes from an aggregate
          sales join texts using (day)                                      | its source is CSV files
          sales join days using (day)                                       | nearly all its rows seem to have a partner in `days`
          """)
  void aFilterIsDeclinedWithItsReason(String from, String reason) {
    spark.read().schema("day bigint").csv(folder.toString()).createOrReplaceTempView("texts");
    assertThat(decisions("select * from " + from)).contains("No filter on a range: " + reason);
  }

  @Test
  void aRuleThatIsOffSaysSo() {
    assertThat(decisions("select 1")).contains("nothing to act on");
    spark.sql("set spark.faro.sql.sorts = off");
    assertThat(decisions(JOIN))
        .contains("A filter on", "Sorts: Off, because spark.faro.sql.sorts is off.");
    spark.sql("set spark.faro.sql.enabled = false");
    assertThat(decisions(JOIN))
        .contains("Join filters: Off, because spark.faro.sql.enabled is off.");
  }
}
