package io.faro.sql.joinfilter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.faro.sql.RuleTest;
import io.faro.sql.conf.RuleSetting;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FormattedMode$;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which filters the rule chooses by itself, and what they save. */
class JoinFiltersTest extends RuleTest {
  private static final int SALES = 1_000_000;
  private static final String FILTERED_SCAN = "Exchange(FaroJoinFilter(Range))";
  private static final String LATE_DIMENSION =
      "select count(*), sum(refund) from sales left join returns using (ticket, item) join days on day = days.id where month = 3";

  JoinFiltersTest() {
    super(RuleSetting.JOIN_FILTERS);
  }

  @BeforeEach
  void tables() {
    // Every column here is computed from the key, so Spark could copy conditions across joins.
    spark.conf().set("spark.sql.constraintPropagation.enabled", false);
    view(
        "sales",
        "select id % 1000 as day, id % 997 as item, id as ticket from range(" + SALES + ")");
    view(
        "returns",
        "select id % 997 as item, id as ticket, id % 50 as reason, id % 9 as refund from range(0, "
            + SALES
            + ", 10)");
    view("days", "select id, id % 100 as month from range(1000)");
    view("reasons", "select id, cast(id as string) as text from range(50)");
  }

  @ParameterizedTest
  @CsvSource({"true,true", "false,true", "true,false"})
  void aDimensionThatIsJoinedLastShrinksTheFirstExchange(boolean adaptive, boolean generatedCode) {
    spark.conf().set("spark.sql.adaptive.enabled", adaptive);
    spark.conf().set("spark.sql.codegen.wholeStage", generatedCode);
    Result result = fires(LATE_DIMENSION, FILTERED_SCAN);
    assertThat(result.rows()).hasToString("[[10000,null]]");
    assertThat(result.dropped()).isEqualTo(SALES / 100 * 99);
    assertThat(result.shuffled()).isLessThan(SALES / 8);
    assertThat(
            Pattern.compile("\\*\\(\\d+\\) FaroJoinFilter")
                .matcher(result.plan().toString())
                .find())
        .isEqualTo(generatedCode);
  }

  @Test
  void keysComeFromAFactTableAfterItsOwnJoin() {
    Result result =
        fires(
            "select count(*), sum(day) from sales join returns using (ticket, item) join reasons on reason = reasons.id where text = '10'",
            FILTERED_SCAN);
    assertThat(result.plan().toString()).contains("faro_may_join(xxhash64(");
    assertThat(result.dropped()).isGreaterThan(SALES / 100 * 96);
  }

  @Test
  void keysComeFromTheOuterSideOfASemiJoin() {
    Result result =
        fires(
            "select count(*) from returns r join reasons on reason = reasons.id where text = '10' and exists (select 1 from sales s where s.ticket = r.ticket and day > 5)",
            FILTERED_SCAN);
    assertThat(result.dropped()).isGreaterThan(SALES / 100 * 96);
  }

  @Test
  void aFilterThatDropsLittleSwitchesItselfOff() {
    Result result =
        fires(
            "select count(*) from sales join days on day = days.id where days.id > 9",
            FILTERED_SCAN);
    // Of the 1% that cannot join, only those in the trials are dropped.
    assertThat(result.dropped()).isBetween(1L, SALES / 100L / 8);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          select count(*) from range(20000) a join days on a.id = days.id where month = 3 | too few of its rows are shuffled
          select count(*) from sales a join sales b using (ticket)                        | nearly all its rows seem to have a partner
          select /*+ broadcast(days) */ item, count(*) from sales join days on day = days.id where month = 3 group by item | too few of its rows are shuffled
          """)
  void noFilterIsBuiltWhereItWouldSaveLittle(String sql, String reason) {
    doesNotFire(sql, reason);
  }

  @ParameterizedTest
  @CsvSource({"3000000,false", "30000000,true"})
  void aJobNeedsMuchAtStakeAfterABroadcastJoin(int rows, boolean isBuilt) {
    view("many", "select id % 1000 as day, id % 50 as reason from range(" + rows + ")");
    String plan =
        explain(
            "select /*+ broadcast(reasons) */ * from many join reasons on reason = reasons.id join days on day = days.id where text = '10' and month = 3");
    assertThat(plan.contains("faro_may_join")).isEqualTo(isBuilt);
  }

  @ParameterizedTest
  @CsvSource({"1,true", "250,false"})
  void aSourceOfManySmallFilesCostsMore(int files, boolean isBuilt, @TempDir Path folder) {
    spark
        .sql("select id as ticket, id % 50 as reason from range(1000)")
        .coalesce(1)
        .write()
        .mode("overwrite")
        .option("maxRecordsPerFile", 1000 / files)
        .parquet(folder.toString());
    spark.read().parquet(folder.toString()).createOrReplaceTempView("stored");
    String plan =
        explain("select * from range(600000) join stored on id = ticket where reason = 3");
    assertThat(plan.contains("faro_may_join")).isEqualTo(isBuilt);
  }

  @ParameterizedTest
  @CsvSource({"shelf,true", "reason,false"})
  void onlyTheFilesOfASourcesWantedPartitionsCount(
      String column, boolean isBuilt, @TempDir Path folder) {
    spark
        .sql("select id as ticket, id % 10 as reason, id % 10 as shelf from range(1000)")
        .coalesce(1)
        .write()
        .mode("overwrite")
        .partitionBy("shelf")
        .option("maxRecordsPerFile", 4)
        .parquet(folder.toString());
    spark.read().parquet(folder.toString()).createOrReplaceTempView("stored");
    String plan =
        explain("select * from range(600000) join stored on id = ticket where " + column + " = 3");
    assertThat(plan.contains("faro_may_join")).isEqualTo(isBuilt);
  }

  @Test
  void explainShowsTheFilterAndRunsNoJob() {
    spark.sparkContext().setJobGroup("explain", "", false);
    Dataset<Row> query = spark.sql(LATE_DIMENSION);
    assertThat(query.queryExecution().explainString(FormattedMode$.MODULE$))
        .contains("FaroJoinFilter", "faro_may_join", "faro_collect_keys");
    assertThat(query.queryExecution().optimizedPlan().toJSON()).contains("MayJoin");
    assertThat(spark.sparkContext().statusTracker().getJobIdsForGroup("explain")).isEmpty();
    spark.sparkContext().clearJobGroup();
  }

  @Test
  void theSqlTabShowsTheDroppedRowsAndTheFiltersSize() {
    run(LATE_DIMENSION);
    var store = spark.sharedState().statusStore();
    await()
        .atMost(Duration.ofSeconds(30))
        .untilAsserted(
            () -> {
              long id = store.executionsList().last().executionId();
              var values = store.executionMetrics(id);
              List<String> shown = new ArrayList<>();
              store
                  .planGraph(id)
                  .allNodes()
                  .foreach(
                      node ->
                          node.metrics()
                              .map(
                                  metric ->
                                      shown.add(
                                          metric.name()
                                              + ": "
                                              + values.get(metric.accumulatorId())))
                              .size());
              assertThat(shown)
                  .contains("number of rows dropped: Some(990,000)")
                  .anyMatch(text -> text.matches("bytes of the filter: Some.[1-9].*"));
            });
  }

  @Test
  void twinsWithDifferentFiltersStillShareTheirExchange() {
    spark.conf().set("spark.sql.adaptive.enabled", false);
    String month =
        "(select /*+ broadcast(days) */ sum(item) from sales join range(0, 10000000, 10) r on ticket = r.id join days on day = days.id where month = %d)";
    String sql = month.formatted(10) + " union all " + month.formatted(20);
    Result result = run(sql);
    Result stock = withoutRules(sql);
    assertThat(result.rows()).isEqualTo(stock.rows());
    assertThat(result.operators(ReusedExchangeExec.class))
        .isNotEmpty()
        .hasSameSizeAs(stock.operators(ReusedExchangeExec.class));
    assertThat(result.operators(FaroJoinFilterExec.class))
        .as("%s", result.plan())
        .anyMatch(
            filter -> filter.longMetric(FaroJoinFilterExec.DROPPED).value() == SALES / 100 * 98);
  }

  @Test
  void sparksOwnBloomFilterIsNotRepeated() {
    spark
        .conf()
        .set("spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold", "0");
    Result result =
        doesNotFire(
            "select count(*) from range(5000000) a join days on a.id = days.id where month = 3",
            "Bloom filter already tests the same keys");
    assertThat(result.plan().toString()).contains("might_contain");
  }

  private void createPartitionedTable(Path folder) {
    spark
        .sql("select id % 4 as day, id as ticket from range(100)")
        .write()
        .mode("overwrite")
        .partitionBy("day")
        .parquet(folder.toString());
    spark.read().parquet(folder.toString()).createOrReplaceTempView("by_day");
  }

  @Test
  void partitionPruningIsKeptAndNotRepeated(@TempDir Path folder) {
    createPartitionedTable(folder);
    forceFilters();
    Result result =
        checked(
            "select /*+ broadcast(days) */ count(*) from by_day join range(50) r on ticket = r.id join days on day = days.id where month = 3");
    assertThat(result.plan().toString())
        .contains("SubqueryBroadcast", "FaroJoinFilter")
        .doesNotContain("dynamicpruningexpression(true)");
    assertThat(result.total(FileSourceScanExec.class, "numPartitions")).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"by_day left semi join range(50) r on ticket = r.id", "by_day"})
  void twinsStayTwinsBesidePruningThatSparkDrops(String shared, @TempDir Path folder) {
    createPartitionedTable(folder);
    spark.conf().set("spark.sql.adaptive.enabled", false);
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);
    forceFilters();
    String sql =
        "with shared as (select * from "
            + shared
            + ")"
            + " select ticket from shared join days on day = days.id where month = 3"
            + " union all select ticket from range(3) s right join shared on day = s.id";
    Result stock = withoutRules(sql);
    assertThat(stock.plan().toString()).contains("ReusedExchange");
    assertThat(checked(sql).operators(ReusedExchangeExec.class))
        .hasSameSizeAs(stock.operators(ReusedExchangeExec.class));
  }

  @Test
  void aSourceWithTooManyKeysLetsEveryRowPass() {
    forceFilters();
    spark.conf().set("spark.faro.sql.joinFilters.maxSize", "1k");
    Result result =
        checked("select count(*) from range(30000) a join range(0, 60000, 2) b on a.id = b.id");
    assertThat(result.operators(FaroJoinFilterExec.class)).hasSize(2);
    assertThat(result.dropped()).isZero();
  }

  @Test
  void statisticsOfAnAnalysedTableReplaceGuesses(@TempDir Path folder) {
    spark.conf().set("spark.sql.cbo.enabled", true);
    spark
        .table("days")
        .write()
        .mode("overwrite")
        .option("path", folder.toString())
        .saveAsTable("stored_days");
    try {
      String sql =
          "select count(*) from range(900000) a join stored_days d on a.id = d.id where month >= %d";
      assertThat(explain(sql.formatted(1))).contains("FaroJoinFilter");
      spark.sql("analyze table stored_days compute statistics for all columns");
      assertThat(explain(sql.formatted(1))).doesNotContain("faro");
      assertThat(explain(sql.formatted(95))).contains("FaroJoinFilter");
    } finally {
      spark.sql("drop table stored_days");
    }
  }

  @Test
  void aTasksShareOfTheHeapBoundsAFilterWhateverTheSettingSays() {
    spark.conf().set("spark.faro.sql.joinFilters.maxSize", "1g");
    assertThat(explain(LATE_DIMENSION))
        .containsPattern("faro_collect_keys\\(\\S+, " + (8 << 20) + ",");
  }

  /**
   * Spark's pool for subqueries has 16 threads, and here each query's filters wait for each other.
   */
  @Test
  void manyQueriesAtOnceGetTheirOwnFilters() {
    forceFilters();
    ExecutorService threads = Executors.newCachedThreadPool();
    String sql =
        "select count(*) from range(1000) a join range(1000) b using (id) join days using (id) where month < %d";
    List<CompletableFuture<Result>> results =
        IntStream.rangeClosed(1, 18)
            .mapToObj(
                months -> CompletableFuture.supplyAsync(() -> run(sql.formatted(months)), threads))
            .toList();
    threads.shutdown();
    for (int months = 1; months <= results.size(); months++) {
      Result result = results.get(months - 1).join();
      assertThat(result.rows().get(0).getLong(0)).isEqualTo(10L * months);
      assertThat(result.dropped()).isPositive();
    }
  }

  @Test
  void aPlanThatIsOptimisedAgainGetsItsFiltersOnce() {
    LogicalPlan optimised = spark.sql(LATE_DIMENSION).queryExecution().optimizedPlan();
    LogicalPlan again =
        spark.sessionState().executePlan(optimised, CommandExecutionMode.ALL()).optimizedPlan();
    assertThat(optimised.toString()).containsOnlyOnce("faro_may_join");
    assertThat(again.toString()).containsOnlyOnce("faro_may_join");
  }

  @ParameterizedTest
  @CsvSource({"id % 500 = 7, false", "id < 40, true"})
  void aBroadcastJoinThatLeavesFewRowsLeavesNothingToFilter(String condition, boolean isARange) {
    view("orders", "select id % 1000 as day, id % 40 as item, id as ticket from range(8000000)");
    String sql =
        "select /*+ broadcast(items) */ count(*) from orders join (select id item from range(20000) where %s) items using (item) join days on day = days.id where month = 3"
            .formatted(condition);
    assertThat(decisions(sql).contains("A filter on")).isEqualTo(isARange);
  }
}
