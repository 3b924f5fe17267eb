package io.faro.sql.joinfilter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.faro.sql.RuleTest;
import io.faro.sql.conf.RuleSetting;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.plan.JoinKeys;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where filters must not go, even when they are forced, and what happens when their job fails. */
class FilterSafetyTest extends RuleTest {
  FilterSafetyTest() {
    super(RuleSetting.JOIN_FILTERS);
  }

  @BeforeEach
  void tables() {
    forceFilters();
    view("big", "select id, id % 100 as k from range(1000)");
    // Its keys can be collected, and nothing can be dropped from it.
    view("few", "select id as k from range(9) where id < 3 limit 5");
    view(
        "odd",
        "select id as whole, real, text, text collate utf8_lcase as caseless from values (1, 0d, 'a'), (2, -0d, 'A') as t(id, real, text)");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          big join few using (k)                                                      | Exchange(FaroJoinFilter(Range))
          big left semi join few using (k)                                            | Exchange(FaroJoinFilter(Range))
          few left join big using (k)                                                 | Exchange(FaroJoinFilter(Range))
          (select k, count(*) from big group by k) join few using (k)                 | HashAggregate(FaroJoinFilter(Range))
          (select *, rank() over (partition by k order by id) from big) join few using (k) | Window(Sort(Exchange(FaroJoinFilter(Range))))
          (select k, count(*) from (select k from big union all select id from big) group by k) join few using (k) | Union(FaroJoinFilter(Range), FaroJoinFilter(Range))
          odd a join odd b on a.whole = b.whole                                       | FaroJoinFilter(LocalTableScan)
          odd a join odd b on a.text = b.text                                         | FaroJoinFilter(LocalTableScan)
          """)
  void thereIsAFilterIn(String from, String shape) {
    fires("select * from " + from, shape);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          big left join few using (k)                                                 | keeps its rows that have no partner
          big full join few using (k)                                                 | keeps its rows that have no partner
          big left anti join few using (k)                                            | keeps its rows that have no partner
          big where k not in (select if(k = 5, null, k) from few)                     | keeps its rows that have no partner
          big where id = 7 or k in (select k from few)                                | keeps its rows that have no partner
          (select * from big limit 500) join few using (k)                            | its key comes through a limit
          (select * from big tablesample (50 percent) repeatable (1)) join few using (k) | a sample
          (select * from big join few using (k)) tablesample (50 percent) repeatable (1) | depends on its rows' positions
          (select *, monotonically_increasing_id() from big) join few using (k)       | a non-deterministic expression
          (select *, rand(1) from big join few using (k))                             | depends on its rows' positions
          (select *, rank() over (order by id) from big) join few using (k)           | its key comes through a window
          (select k, count(*) from big group by rollup(k)) join few using (k)         | a rollup
          (select max(k) as k from big group by id % 3) join few using (k)            | its key comes through an aggregate
          (select /*+ repartition(3) */ * from big) join few using (k)                | a repartitioning
          (select k, assert_true(id < 5000) from big) join few using (k)              | another call with effects
          (select 100 div (k + 1) as k from big) join few using (k)                   | a computed column
          odd a join odd b on a.real = b.real                                         | no equal keys that are exact
          odd a join odd b on a.caseless = b.caseless                                 | no equal keys that are exact
          (select k, count(*) from (select k from big union all (select k from big limit 9)) group by k) join few using (k) | its key comes through a limit
          """)
  void thereIsNoFilterIn(String from, String reason) {
    doesNotFire("select * from " + from, reason);
  }

  /**
   * On the analysed plan, since the optimizer wraps the last two in calls that rule them out too.
   */
  @ParameterizedTest
  @CsvSource({"whole,1", "text,1", "real,0", "caseless,0"})
  void aKeyCountsOnlyIfEqualValuesHaveEqualBytes(String column, int keys) {
    LogicalPlan plan =
        spark
            .sql("select 1 from odd a join odd b using (" + column + ")")
            .queryExecution()
            .analyzed();
    Join join = (Join) plan.find(Join.class::isInstance).get();
    assertThat(JoinKeys.of(join).left()).hasSize(keys);
  }

  @Test
  void aSourceThatMayChangeIsNotReadTwice(@TempDir Path folder) {
    Dataset<Row> few = spark.table("few");
    spark.createDataFrame(few.javaRDD(), few.schema()).createOrReplaceTempView("from_rdd");
    few.write().mode("overwrite").json(folder.toString());
    spark.read().json(folder.toString()).createOrReplaceTempView("from_text");
    Dataset<Row> random = spark.sql("select cast(rand() * 9 as bigint) as k from range(3)").cache();
    random.createOrReplaceTempView("from_cache");
    for (String source : List.of("from_rdd", "from_text", "from_cache")) {
      assertThat(explain("select * from " + source + " left join big using (k)"))
          .as(source)
          .doesNotContain("faro");
    }
    random.unpersist();
    Dataset<Row> steady = spark.sql("select id + 1 as k from range(3)").cache();
    steady.createOrReplaceTempView("from_cache");
    assertThat(checked("select count(*) from from_cache left join big using (k)").dropped())
        .isEqualTo(970);
    steady.unpersist();
  }

  @Test
  void twoListingsOfOneFolderDoNotShareTheirKeys(@TempDir Path folder) {
    for (int version = 0; version < 2; version++) {
      spark
          .sql("select %d as k, 1 as a, 1 as b".formatted(version))
          .write()
          .mode("append")
          .parquet(folder.toString());
      spark.read().parquet(folder.toString()).createOrReplaceTempView("version" + version);
    }
    Result result =
        checked(
            "select a from version0 left join big on version0.k = big.k where coalesce(id, -1) >= 0"
                + " union all select b from version1 left join (select id + 1 as n, k from big) c on version1.k = c.k where coalesce(n, -1) >= 0");
    assertThat(result.rows()).hasSize(30);
    assertThat(result.dropped()).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {"left", "inner"})
  void aLongChainOfJoinsOnOneKeyIsPlanned(String type) {
    spark.conf().unset("spark.faro.sql.joinFilters");
    spark.conf().set("spark.sql.constraintPropagation.enabled", false);
    String chain =
        IntStream.range(1, 40)
            .mapToObj(
                i -> " %s join range(%d) t%d on t0.id = t%3$d.id".formatted(type, 9_000_000 + i, i))
            .collect(Collectors.joining());
    // Work that doubled with each join would never end.
    assertThat(
            spark
                .sql(
                    "select * from range(9000000) t0"
                        + chain
                        + " join (select id from range(90) where id % 9 = 0) c on t0.id = c.id")
                .queryExecution()
                .optimizedPlan()
                .toString())
        .contains("faro_may_join");
  }

  @Test
  void groupsStayWholeBelowAnAggregate() {
    // Only the key 7 cannot join. A filter that paused would leave part of its group.
    Result result =
        checked(
            "select count(whole) from (select id % 1000 as k, 1 div if(count(*) = 200, 1, 0) as whole from range(200000) group by 1)"
                + " join (select id as k from range(1000) where id <> 7 limit 999) using (k)");
    assertThat(result.dropped()).isEqualTo(200);
  }

  @Test
  void aFilterPassesAnOuterJoinToItsOtherSideWithoutMakingNulls() {
    Result result =
        checked(
            "select count(matched) from (select /*+ merge(b) */ a.id % 1000 as k, 1 div if(b.k is null, 0, 1) as matched from range(200000) a"
                + " left join (select id as k from range(1000)) b on a.id % 1000 = b.k) join (select id as k from range(1000) where id <> 7 limit 999) using (k)");
    assertThat(result.dropped()).isEqualTo(201);
  }

  @Test
  void nullSafeKeysKeepTheirNulls() {
    Result result =
        checked(
            "select count(*) from (select if(k = 5, null, k) as k from big) a join (select if(k = 1, null, k) as k from few) b on a.k <=> b.k");
    assertThat(result.rows()).hasToString("[[30]]");
    assertThat(result.dropped()).isEqualTo(970);
  }

  @Test
  void streamingPlansStayUntouched(@TempDir Path folder) throws Exception {
    String input = folder.resolve("input").toString();
    spark.table("big").write().parquet(input);
    var query =
        spark
            .readStream()
            .schema(spark.table("big").schema())
            .parquet(input)
            .join(spark.table("few"), "k")
            .writeStream()
            .format("noop")
            .option("checkpointLocation", folder.resolve("checkpoint").toString())
            .start();
    query.processAllAvailable();
    String plan =
        ((org.apache.spark.sql.execution.streaming.runtime.StreamingQueryWrapper) query)
            .streamingQuery()
            .lastExecution()
            .executedPlan()
            .toString();
    query.stop();
    assertThat(plan).contains("SortMergeJoin").doesNotContain("faro");
  }

  @Test
  void aCancelledQueryEndsWhileItsFilterIsBeingBuilt() {

    CompletableFuture<Result> query =
        CompletableFuture.supplyAsync(
            () -> {
              spark.sparkContext().setJobGroup("endless", "", true);
              return run(
                  "select * from (select id % 7 as k from range(1000000000000000) limit 5) left join big using (k)");
            },
            task -> new Thread(task).start());
    BooleanSupplier collecting =
        () ->
            Thread.getAllStackTraces().entrySet().stream()
                .anyMatch(
                    thread ->
                        Arrays.toString(thread.getValue()).contains("ObjectAggregationIterator"));
    // The limit's own stage ends at once, so the job that goes on is the filter's.
    await().atMost(Duration.ofMinutes(2)).until(collecting::getAsBoolean);
    spark.sparkContext().cancelJobGroup("endless");
    await().atMost(Duration.ofMinutes(2)).until(query::isDone);

    assertThatThrownBy(query::join).hasMessageContaining("cancelled");
    await().atMost(Duration.ofMinutes(2)).until(() -> !collecting.getAsBoolean());
  }

  @Test
  void aQueryGoesOnIfItsFiltersJobFails(@TempDir Path folder) throws IOException {
    // The limit never opens the second file, and the filter does.
    spark.range(3).toDF("k").coalesce(1).write().mode("overwrite").parquet(folder.toString());
    Files.writeString(folder.resolve("z-damaged.parquet"), "no Parquet");
    spark.conf().set("spark.sql.files.minPartitionNum", 1);
    spark.read().schema("k bigint").parquet(folder.toString()).createOrReplaceTempView("damaged");
    Result result =
        checked("select count(*) from (select * from damaged limit 2) left join big using (k)");
    assertThat(result.operators(FaroJoinFilterExec.class)).hasSize(1);
    assertThat(result.dropped()).isZero();
  }

  @Test
  void anotherEngineIsRecognised() {
    SparkConf conf =
        new SparkConf(false).set("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension");
    assertThat(SqlSettings.isBesideComet(conf)).isFalse();
    assertThat(SqlSettings.isBesideComet(conf.set("spark.plugins", "org.apache.spark.CometPlugin")))
        .isTrue();
    assertThat(SqlSettings.otherEngine(conf)).isEmpty();
    for (String plugin : List.of("org.apache.gluten.GlutenPlugin", "com.nvidia.spark.SQLPlugin")) {

      assertThat(SqlSettings.otherEngine(conf.set("spark.plugins", "my.Plugin, " + plugin)))
          .contains(plugin);
    }
  }
}
