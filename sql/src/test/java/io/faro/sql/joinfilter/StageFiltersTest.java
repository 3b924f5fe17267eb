package io.faro.sql.joinfilter;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.RuleTest;
import io.faro.sql.conf.RuleSetting;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StageFiltersTest extends RuleTest {
  @TempDir Path folder;

  StageFiltersTest() {
    super(RuleSetting.STAGE_FILTERS);
  }

  @BeforeEach
  void tables() {

    view("events", "select id % 10000 as k, id as n from range(2000000)");
    String users =
        "select id % 10000 as k, id as version, if(id % 100 = 0, 'gold', 'plain') as tier from range(30000)";
    table(folder, "users", users);
    for (String format : List.of("csv", "json")) {
      spark.sql(users).write().format(format).save(folder + "/" + format);
      spark
          .read()
          .schema(spark.sql(users).schema())
          .format(format)
          .load(folder + "/" + format)
          .createOrReplaceTempView(format);
    }
  }

  private long rowsRead(String sql) throws Exception {
    AtomicLong rows = new AtomicLong();
    listen(
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd end) {
            rows.addAndGet(end.taskMetrics().inputMetrics().recordsRead());
          }
        },
        () -> run(sql));
    return rows.get();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "select * from csv where tier = 'gold'",
        "select distinct k from json where tier = 'gold'",
        "select k from users group by k having max(tier) = 'gold'",
        "select k from (select k, first(tier) t from users group by k) where t = 'gold'",
        "select k from (select *, row_number() over (partition by k order by version desc) r from users) where r = 1 and tier = 'gold'"
      })
  void theKeysComeFromTheJoinsOwnShuffle(String side) throws Exception {
    String sql = "select count(*), max(n) from events join (" + side + ") using (k)";

    for (boolean adaptive : List.of(true, false)) {
      spark.conf().set("spark.sql.adaptive.enabled", adaptive);
      assertThat(fires(sql, "FaroJoinFilter(Range)").dropped()).isEqualTo(1_980_000);
      long read = rowsRead(sql);
      spark.conf().set("spark.faro.sql.stageFilters", "off");
      assertThat(read).isEqualTo(rowsRead(sql));
      spark.conf().unset("spark.faro.sql.stageFilters");
    }
  }

  private void database() throws Exception {
    String url = "jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1";
    spark
        .sql("select id as k, string(id) as name from range(100)")
        .write()
        .jdbc(url, "VIPS", new Properties());
    spark.read().jdbc(url, "VIPS", new Properties()).createOrReplaceTempView("vips");
  }

  @ParameterizedTest
  @CsvSource({"true, vips.k = e.k", "false, vips.k = e.k", "true, name = string(e.k)"})
  void aDatabaseGivesKeysOnlyFromItsBroadcast(boolean adaptive, String condition) throws Exception {
    database();
    spark.conf().set("spark.sql.adaptive.enabled", adaptive);
    String sql =
        "select /*+ %s(vips) */ count(*), max(r) from (select k, rank() over (partition by k order by n) r from events) e join vips on "
            + condition;
    assertThat(fires(sql.formatted("broadcast"), "FaroJoinFilter(Range)").dropped())
        .isGreaterThan(1_900_000);
    assertThat(rowsRead(sql.formatted("broadcast"))).isEqualTo(2_000_100);
    doesNotFire(
        sql.formatted("merge"),
        "its source is JDBC, which may give other rows if its stage is lost");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      events join (select first(k) k from users where k = 5 group by tier) using (k)                     | keys may depend on the order
      events right join (select k, first(tier) t from users group by k having t = 'gold') using (k)      | rows may depend on the order
      events join (select k from users order by version limit 9) using (k)                               | its source has a limit
      """)
  void aSourceThatMayGiveOtherKeysIsDeclined(String from, String reason) {
    force();
    assertThat(checked("select count(*) from " + from).decisions())
        .contains(reason)
        .doesNotContain("A filter on a range");
  }

  @Test
  void aBroadcastsKeysStayWithinTheSizeOfAFilter() {
    force();
    spark.conf().set("spark.faro.sql.joinFilters.maxSize", "1k");
    Result result =
        checked(
            "select /*+ broadcast(csv) */ count(*) from events join csv on xxhash64(n) = xxhash64(version)");
    assertThat(result.decisions()).contains("its keys do not fit");
    assertThat(result.plan().toString().split("== Initial", -1)[0])
        .doesNotContain("SubqueryBroadcast");
  }

  @Test
  void aTableOfManyFilesIsOpenedOnce() throws Exception {
    spark.conf().unset("spark.faro.sql.joinFilters");
    table(folder, "returns", "select id as k, id % 2 as reason from range(0, 200, 1, 100)");
    String sql = "select count(*), max(n) from events join returns using (k) where reason = 1";
    assertThat(fires(sql, "FaroJoinFilter(Range)").dropped()).isEqualTo(1_980_000);
    assertThat(rowsRead(sql)).isEqualTo(2_000_200);
  }

  @Test
  void aSourceThatALaterJoinPrunesIsDeclined() {
    force();
    spark.table("users").write().partitionBy("tier").json(folder + "/tiers");
    spark.read().json(folder + "/tiers").createOrReplaceTempView("tiers");
    table(folder, "wanted", "select 'gold' as tier, id as rank from range(2)");
    assertThat(
            checked(
                    "select /*+ broadcast(wanted) */ count(*) from events join tiers using (k) join wanted using (tier) where rank = 1")
                .decisions())
        .contains("a later join prunes its source's partitions");
  }
}
