package io.faro.sql.hashjoin;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.RuleTest;
import io.faro.sql.conf.RuleSetting;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.joins.ShuffledHashJoinExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A task can count on about 38 MB here. */
class HashJoinsTest extends RuleTest {
  private static final String JOINED = "big join small using (k)";

  HashJoinsTest() {
    super(RuleSetting.HASH_JOINS);
  }

  @BeforeEach
  void tables() {
    spark.conf().set("spark.faro.sql.joinFilters", "off");
    view("big", "select id % 50000 as k, id as t from range(260000)");
    view("small", "select id as k, id % 7 as v from range(20000)");
  }

  private static void assertJoins(Result result, int hashing, int merging) {
    assertThat(result.operators(ShuffledHashJoinExec.class)).hasSize(hashing);
    assertThat(result.operators(SortMergeJoinExec.class)).hasSize(merging);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          big inner join small     | ShuffledHashJoin(Exchange(Range), Sort(Exchange(Range)))
          small inner join big     | ShuffledHashJoin(Sort(Exchange(Range)), Exchange(Range))
          small left join big      | ShuffledHashJoin(Sort(Exchange(Range)), Exchange(Range))
          big right join small     | ShuffledHashJoin(Exchange(Range), Sort(Exchange(Range)))
          big full join small      | ShuffledHashJoin(Exchange(Range), Sort(Exchange(Range)))
          big left anti join small | ShuffledHashJoin(Exchange(Range), Sort(Exchange(Range)))
          """)
  void theSmallerSideIsBuiltAndTheLargerIsNotSorted(String join, String shape) {
    Result result = fires("select count(*), sum(t) from " + join + " using (k)", shape);
    assertThat(result.operators(ShuffledHashJoinExec.class).get(0).buildSide())
        .hasToString(join.startsWith("small") ? "BuildLeft" : "BuildRight");
    assertThat(result.decisions())
        .contains("20,000 rows fit in memory, so the other's 260,000 need no sort");
  }

  @Test
  void eachRowIsFetchedOnce() throws Exception {
    AtomicLong rows = new AtomicLong();
    listen(
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd end) {
            rows.addAndGet(end.taskMetrics().shuffleReadMetrics().recordsRead());
          }
        },
        () -> assertJoins(run("select sum(t + v) from " + JOINED), 1, 0));
    assertThat(rows.get()).isBetween(280_000L, 280_002L);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "select v, sum(t) from %s group by v order by v",
        "select v, sum(t) s from %s group by v order by s limit 3",
        "select * from range(9) where id in (select max(t) - v from %s group by v)"
      })
  void anAggregatesOrderMayBeHiddenFurtherUp(String query) {
    fires(query.formatted(JOINED), "HashAggregate(ShuffledHashJoin(");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          select * from %s where t + v = 9                                      | an RDD, a cache or a file
          select k, sum(t + v) from %s group by k                               | an RDD, a cache or a file
          select k, v, sum(t) from %s group by k, v order by v                  | an RDD, a cache or a file
          select k, v, sum(t) s from %s group by k, v order by s limit 3         | with ties
          select * from %s order by v, t limit 3                                | a limit
          select first(t + v) from %s                                           | such as `first`
          select percentile_approx(t + v, 0.5) from %s                          | such as `first`
          select sum(t / 3d + v) from %s                                        | floating-point sum
          select sum(n) from (select t * rank() over (partition by k order by v) n from %s) | a window
          select sum(t + v) from (select * from %s) tablesample (9 percent) repeatable (1) | a sample
          select /*+ merge(small) */ sum(t + v) from %s                         | has a hint
          select sum(t + v) from (select * from %s distribute by t)             | straight into a hash aggregate
          select max(concat(t, v)) from %s                                     | straight into a hash aggregate
          select sum(s * s) from (select /*+ coalesce(1) */ * from (select k, sum(t + v) s from %s group by k)) | a repartitioning
          """)
  void aJoinWhoseOrderCanBeSeenOrIsNeededIsMerged(String query, String reason) {
    doesNotFire(query.formatted(JOINED), reason);
  }

  @Test
  void rowsThatGeneratedCodeWouldPileUpAreMerged() {
    // Too many fields for the aggregate's code, but not for the join's.
    spark.conf().set("spark.sql.codegen.maxFields", 4);
    doesNotFire(
        "select sum(t), sum(v), max(t), min(t), max(v), min(v) from " + JOINED,
        "straight into a hash aggregate");
    spark.conf().set("spark.sql.codegen.wholeStage", false);
    fires("select sum(t), sum(v) from " + JOINED, "HashAggregate(ShuffledHashJoin(");
  }

  @Test
  void aHotKeyWithAWidePartnerTakesNoMemory() {
    // The partners of one row have 3 GB, which is more than the heap.
    view("clicks", "select if(id < 3000, 0, id) as k, id as who from range(20000)");
    view("pages", "select id as k, repeat('x', if(id = 0, 1000000, 1)) as body from range(260000)");
    assertJoins(
        run(
            "select sum(ascii(body) + who) from clicks join pages using (k) where ascii(body) <> who"),
        1,
        0);
    assertThat(
            spark.sql("select * from clicks join pages using (k)").javaRDD().map(Row::size).count())
        .isEqualTo(20_000);
  }

  @Test
  void aSideThatOnlyLooksSmallWhenCompressedIsMerged() {
    view(
        "wide", "select id as k, repeat('x', if(id % 64 = 0, 50000, 1)) as text from range(20000)");
    view("names", "select k, repeat('y', 100) || t as name from big");
    doesNotFire(
        "select count(*) from names left anti join wide on names.k = wide.k and name < text",
        "a task can count on");
  }

  @ParameterizedTest
  @ValueSource(strings = {"string(%s) collate utf8_lcase", "double(%s)", "repeat(string(%s), 9)"})
  void aKeyThatDoesNotSuitATableIsMerged(String key) {
    doesNotFire(
        "select count(*) from big join small on "
            + key.formatted("big.k")
            + " <=> "
            + key.formatted("small.k"),
        "a key is a floating-point number, has a collation, or is a computed text");
  }

  @Test
  void theLargerSideIsNeverBuilt() {
    doesNotFire(
        "select count(*) from small left semi join big using (k)",
        "cannot build a table of the smaller side");
  }

  @Test
  void aSharedSubplanStillRunsOnceIfOneUseSeesItsOrder() {
    view("sums", "select v, sum(t) as s from " + JOINED + " group by v");
    Result hidden =
        checked("select sum(s * v) from (select * from sums union all select * from sums)");
    assertJoins(hidden, 1, 0);
    assertThat(hidden.decisions()).containsOnlyOnce("A hash join");
    assertJoins(checked("select sum(s * v) from sums union all select s + v from sums"), 0, 1);
  }

  @Test
  void smallAndEvenJoinsAreLeftAlone() {
    doesNotFire("select sum(a.v) from small a join small b on a.k = b.v", "too few rows");
    doesNotFire(
        "select count(*) from big a join big b on a.t = b.t + 1", "neither side is much smaller");
  }

  @Test
  void aSemiJoinOnAComputedKeyWithAnotherConditionIsMerged() {
    doesNotFire(
        "select count(*) from big left semi join small on big.k = small.k % 30000 and t > small.k",
        "its condition");
  }

  @Test
  void aBroadcastStillComesFirst() {
    spark.conf().set("spark.sql.adaptive.autoBroadcastJoinThreshold", "2m");
    assertThat(doesNotFire("select sum(t + v) from " + JOINED, "a join that needs no sort").shape())
        .contains("BroadcastHashJoin");
  }
}
