package io.faro.sql.joinfilter;

import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.lit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.faro.sql.LocalSession;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.TempLocalBlockId;
import org.apache.spark.util.LongAccumulator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Beside the answer, a program observes with join filters what it observes without them. */
class UnnoticedFiltersTest extends LocalSession {
  @TempDir Path folder;

  @BeforeEach
  void tables() {
    spark.conf().set("spark.sql.constraintPropagation.enabled", false);
    view("events", "select id % 599999 as k, xxhash64(id, 1) as v from range(0, 600000, 1, 4)");
    view("users", "select id as k, id % 500 as segment from range(0, 600000, 1, 4)");
  }

  @ParameterizedTest
  @ValueSource(strings = {"-1", "1m"})
  void theWorkAfterAJoinKeepsItsTasks(String broadcastLimit) {
    spark.conf().set("spark.sql.shuffle.partitions", 64);
    spark.conf().set("spark.sql.adaptive.coalescePartitions.minPartitionNum", 8);
    spark.conf().set("spark.sql.adaptive.autoBroadcastJoinThreshold", broadcastLimit);
    String sql = "select * from events join users using (k) where segment = 7";
    Result filtered = checked(sql);
    assertThat(filtered.dropped()).isGreaterThan(590_000);
    int stockTasks = withoutRules(sql).plan().execute().getNumPartitions();
    assertThat(stockTasks).isGreaterThan(3);
    assertThat(filtered.plan().execute().getNumPartitions())
        .isBetween(stockTasks - 1, 2 * stockTasks);
  }

  @Test
  void soDoesTheWorkAfterAFilterOnPartitions() {
    spark
        .sql("select id % 20 as day, xxhash64(id) as v from range(0, 800000, 1, 2)")
        .write()
        .partitionBy("day")
        .parquet(folder.resolve("sales").toString());
    spark.read().parquet(folder.resolve("sales").toString()).createOrReplaceTempView("sales");
    view("days", "select id as day, id % 20 as kind from range(20)");
    forceFilters();
    spark.conf().set("spark.sql.shuffle.partitions", 64);
    spark.conf().set("spark.sql.adaptive.coalescePartitions.minPartitionNum", 8);
    Result filtered =
        run(
            "select * from (select * from sales distribute by v) join days using (day) where kind = 3");
    assertThat(filtered.total(FileSourceScanExec.class, "numPartitions")).isOne();
    assertThat(filtered.operators(AQEShuffleReadExec.class))
        .anyMatch(read -> read.partitionSpecs().size() > 3);
  }

  @Test
  void aFewLargeGroupsDoNotHideTheManySmallOnesThatWereDropped() {
    forceFilters();
    spark.conf().set("spark.sql.adaptive.autoBroadcastJoinThreshold", "100k");
    view("visits", "select if(id % 2 = 0, id % 1000, id) as k from range(0, 400000, 1, 2)");
    view("heavy", "select id as k, repeat('x', 400) || id as text from range(0, 1000, 2)");
    String sql = "select * from (select k, count(*) from visits group by k) join heavy using (k)";
    assertThat(withoutRules(sql).operators(BroadcastHashJoinExec.class)).isEmpty();
    Result filtered = run(sql);
    assertThat(filtered.dropped()).isEqualTo(200_000);
    assertThat(filtered.operators(BroadcastHashJoinExec.class)).isEmpty();
  }

  @Test
  void twoReadingsOfOneFolderKeepTheirOwnPartitionValues() {
    forceFilters();
    String path = folder.resolve("days").toString();
    spark
        .sql("select id as k, id % 3 as day from range(6)")
        .write()
        .partitionBy("day")
        .parquet(path);
    spark.read().parquet(path).createOrReplaceTempView("numbers");
    spark.read().schema("k bigint, day string").parquet(path).createOrReplaceTempView("texts");
    assertThat(checked("select * from numbers join texts using (k)").plan().toString())
        .contains("PinnedFileIndex");
  }

  @Test
  void theStagesAfterTheJoinAreCoalescedAsUsual() {
    spark.conf().set("spark.sql.shuffle.partitions", 64);
    Result filtered =
        run("select v, count(*) from events join users using (k) where segment = 7 group by v");
    assertThat(filtered.dropped()).isPositive();
    assertThat(filtered.plan().execute().getNumPartitions()).isOne();
  }

  @Test
  void aShrunkenSideIsNotBroadcast() {
    spark.conf().set("spark.sql.shuffle.partitions", 1);
    spark.conf().set("spark.sql.adaptive.autoBroadcastJoinThreshold", "100k");
    view("wide", "select k, segment, repeat('x', 200) || k as text from users");
    Result filtered = run("select * from events join wide using (k) where segment = 7");
    assertThat(filtered.dropped()).isGreaterThan(590_000);
    assertThat(filtered.operators(BroadcastHashJoinExec.class)).isEmpty();
    assertThat(filtered.rows().stream().map(row -> row.getLong(0)).toList()).isSorted();
  }

  @ParameterizedTest
  @ValueSource(strings = {"left", "left anti"})
  void anOuterJoinWithoutPartnersKeepsItsOrder(String type) {
    spark.conf().set("spark.sql.shuffle.partitions", 1);
    forceFilters();
    view("fresh", "select id as k from range(-1, -101, -1)");
    Result filtered = run("select * from fresh " + type + " join users using (k)");
    assertThat(filtered.dropped()).isGreaterThan(590_000);
    assertThat(filtered.rows().stream().map(row -> row.getLong(0)).toList())
        .hasSize(100)
        .isSorted();
    assertThat(
            decisions(
                "select * from fresh "
                    + type
                    + " join (select k, count(*) as n from events group by k having n > 1) using (k)"))
        .contains("could leave an outer join without partners");
  }

  /** No event falls on the chosen day, so a filter would empty the first join. */
  private Dataset<Row> emptiedJoinWith(Dataset<Row> other) {
    forceFilters();
    view("facts", "select id as k, id % 100 as day from range(2000)");
    view("days", "select id as day from range(9000) where id % 5000 = 4999");
    return spark.table("facts").join(other, "k").join(spark.table("days"), "day");
  }

  @SuppressWarnings("GuardedBy") // Spark takes that lock itself.
  private static Object observed(Result result) {
    return result.query().observedMetrics();
  }

  @Test
  void observedMetricsArriveFromTheOtherSideOfAJoin() {
    Dataset<Row> other = spark.range(1000).toDF("k");
    assertThat(run(emptiedJoinWith(other)).decisions()).contains("A filter on");
    Result result = run(emptiedJoinWith(other.observe("other", count(lit(1)))));
    assertThat(observed(result)).hasToString("Map(other -> [1000])");
    assertThat(result.decisions()).contains("Spark might then skip an `observe`");
  }

  @Test
  void andFromAboveAJoinThatAFilterHasEmptied() {
    Result result = run(emptiedJoinWith(spark.range(1000).toDF("k")).observe("all", count(lit(1))));
    assertThat(result.decisions()).contains("A filter on");
    assertThat(observed(result)).hasToString("Map(all -> [0])");
  }

  @Test
  void accumulatorsCountEveryRow() {
    LongAccumulator rows = spark.sparkContext().longAccumulator();
    FilterFunction<Row> counting =
        row -> {
          rows.add(1);
          return true;
        };
    // This stage would start only after the first join's other side had turned out empty.
    Dataset<Row> late =
        spark.sql("select id as k, count(*) from range(1000) group by id").filter(counting);
    assertThat(run(emptiedJoinWith(late)).decisions()).doesNotContain("A filter on");
    assertThat(rows.value()).isEqualTo(1000);
  }

  @Test
  void aSourceAndItsOwnScanSeeTheSameFiles() {
    forceFilters();
    spark.conf().set("spark.sql.adaptive.enabled", false);
    spark.sql(
        "create table members using parquet location '"
            + folder
            + "' as select id as k from range(10)");
    try {
      String sql =
          "select count(*), count(n) from members left join (select id % 100 as k, count(*) as n from range(1000) group by 1) using (k)";
      Dataset<Row> planned = spark.sql(sql);
      Dataset<Row> started = spark.sql(sql);
      assertThat(planned.queryExecution().executedPlan().toString()).contains("FaroJoinFilter");
      started.queryExecution().executedPlan().subqueriesAll().foreach(SparkPlan::executeCollect);
      spark.sql("insert into members select id from range(10, 30)");
      assertThat(started.collectAsList()).hasToString("[[10,10]]");
      assertThat(planned.collectAsList()).hasToString("[[30,30]]");
    } finally {
      spark.sql("drop table members");
    }
  }

  @Test
  void aFinishedQueryKeepsItsFilterOnDiskAndCanUseItAgain() {
    forceFilters();
    spark.conf().set("spark.sql.adaptive.enabled", false);
    Set<BlockId> before = storedFilters();
    List<Dataset<Row>> notebook =
        new ArrayList<>(
            List.of(
                spark.sql(
                    "select count(b.id) from range(0, 8000000, 40) a left join range(1000) b on a.id = b.id")));
    assertThat(notebook.get(0).collectAsList()).hasToString("[[25]]");
    notebook
        .get(0)
        .queryExecution()
        .executedPlan()
        .subqueriesAll()
        .foreach(keys -> assertThat(keys.executeCollect()[0].getBinary(0)).hasSizeLessThan(20));
    Set<BlockId> own = storedFilters();
    own.removeAll(before);
    assertThat(own).hasSize(1);

    System.gc();
    var tracker = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
    tracker.removeOutputsOnExecutor("driver");
    assertThat(notebook.get(0).collectAsList()).hasToString("[[25]]");

    notebook.clear();
    await()
        .atMost(Duration.ofMinutes(1))
        .until(
            () -> {
              spark
                  .range(0, 2, 1, 2)
                  .repartition(2)
                  .collectAsList(); // Spark remembers the last query.
              System.gc();
              return Collections.disjoint(storedFilters(), own);
            });
  }

  private static Set<BlockId> storedFilters() {
    Set<BlockId> blocks = new HashSet<>();
    SparkEnv.get().blockManager().diskBlockManager().getAllBlocks().foreach(blocks::add);
    blocks.removeIf(block -> !(block instanceof TempLocalBlockId));
    return blocks;
  }

  @ParameterizedTest
  @CsvSource({"true", "false"})
  void aCostlySourceThatKeepsNearlyEverythingIsGivenUp(boolean adaptive) {
    spark.conf().set("spark.sql.adaptive.enabled", adaptive);
    view("many", "select id as k, id % 1000 as score from range(0, 2500000, 1, 8)");
    String sql = "select count(*) from many left join range(3000000) on k = id where score >= ";
    Result useless = run(sql + "10");
    assertThat(useless.decisions()).contains("Gave up the filter", "keep too many rows");
    assertThat(useless.dropped()).isZero();
    assertThat(useless.plan().toString()).contains("after a trial");
    Result useful = run(sql + "990");
    assertThat(useful.decisions()).doesNotContain("Gave up");
    assertThat(useful.dropped()).isGreaterThan(2_900_000);
  }

  @Test
  void aCostlyConditionIsNotRunTwice() {
    table(
        folder,
        "docs",
        "select id as k, sha2(string(id), 512) || sha2(string(-id), 512) as body, id % 9 as tag from range(60000)");
    String sql = "select count(*) from events join docs using (k) where ";
    assertThat(decisions(sql + "tag = 3")).contains("A filter on a range");
    assertThat(decisions(sql + "lower(body) like '%a%b%c%'"))
        .contains("reading `docs` again would cost more than it saves");
  }

  @Test
  void norIsItForACompositeKey() {
    table(
        folder,
        "orders",
        "select id % 9 as shop, id as k, sha2(string(id), 512) as note from range(60000)");
    view("lines", "select id % 60000 % 9 as shop, id % 60000 as k from range(0, 3000000, 1, 2)");
    assertThat(
            run("select count(*) from lines join orders using (shop, k) where note like '%a%b%'")
                .decisions())
        .contains("Gave up the filter with the keys of `orders`");
  }
}
