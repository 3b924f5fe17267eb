package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Comet;
import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The SQL rules in the packaged jar, on the newest and the oldest Spark. */
@Tag("cluster")
class SqlRulesIT {
  private static final String JOIN = "filteredJoin";
  private static final String ANSWER = "[[666667,666666333333]]";

  private static Submit withoutBroadcasts(String name, String version) throws IOException {
    return Submit.faro(name, version)
        .with("spark.sql.autoBroadcastJoinThreshold=-1")
        // Or Spark would itself copy the conditions, which are on the keys, across the joins.
        .with("spark.sql.constraintPropagation.enabled=false");
  }

  @Test
  void oneSettingTurnsThemOnAndALostExecutorLosesNoKey() throws Exception {
    Map<String, Run> runs =
        Submit.results(
            withoutBroadcasts("sql-rules", SparkHome.NEWEST)
                .with("spark.faro.mapPeers=false")
                .run(
                    List.of(
                        JOIN, "interpretedFilter", "seededSplit", "executorLostWhileCollecting")));
    assertThat(runs.get("interpretedFilter").answer()).isEqualTo(runs.get(JOIN).answer());
    assertThat(runs.get("interpretedFilter").counter(Run.DROPPED_ROWS)).isGreaterThan(1_000_000);
    assertThat(runs.get("seededSplit").answer()).isEqualTo("100000 rows, 0 in both");
    assertThat(
            runs.get("seededSplit").counter("read.blocks")
                + runs.get("seededSplit").counter("write.blocks"))
        .isPositive();
    assertThat(runs.get(JOIN).answer()).isEqualTo(ANSWER + ", own sorts: 2");
    assertThat(runs.get(JOIN).counter(Run.DROPPED_ROWS)).isGreaterThanOrEqualTo(1_333_333);
    Run lost = runs.get("executorLostWhileCollecting");
    assertThat(lost.answer()).isEqualTo("[[2000,1999000000]]");
    // Keys this far apart go into a Bloom filter, which passes a few others.
    assertThat(lost.counter(Run.DROPPED_ROWS)).isGreaterThan(1_950_000);
  }

  @Test
  void modeOffIsStockSpark() throws Exception {
    Submit off =
        withoutBroadcasts("sql-off", SparkHome.NEWEST)
            .with("spark.master=local[2] spark.faro.mode=off");
    Run run = Submit.results(off.run(List.of(JOIN))).get(JOIN);
    assertThat(run.answer()).isEqualTo(ANSWER + ", own sorts: 0");
    assertThat(run.counter(Run.DROPPED_ROWS)).isZero();
  }

  @Test
  void randomQueriesGiveNoFinding() throws Exception {
    assertShortSoakFindsNothing(SparkHome.NEWEST);
  }

  @Test
  @Tag("slow")
  void norOnTheOldestSpark() throws Exception {
    assertShortSoakFindsNothing(SparkHome.OLDEST);
  }

  /** The seeds from 50 on have large tables. */
  private void assertShortSoakFindsNothing(String version) throws Exception {
    assertThat(soak(version, "--seed=15", "--jobs=38"))
        .contains("38 queries on Spark " + version + ": no finding.", "large tables=");
  }

  @ParameterizedTest
  @ValueSource(strings = {"4.0.5", "4.1.4", "4.2.1"})
  @Tag("slow")
  void norOnTheVersionsBetween(String version) throws Exception {
    assertThat(soak(version, "--seed=0", "--jobs=70"))
        .contains("70 queries on Spark " + version + ": no finding.");
  }

  /** It is also a finding if a rule makes Comet leave an operator to Spark. */
  @Test
  void norBesideComet() throws Exception {
    assertThat(soak(Comet.SPARK, "--comet", "--seed=0", "--jobs=50"))
        .contains("50 queries on Spark " + Comet.SPARK + ": no finding.");
  }

  @Test
  @Tag("slow")
  void sparksOwnTestsGiveStockSparksOutcomes() throws Exception {
    assertThat(soak(SparkHome.NEWEST, "--spark-tests"))
        .containsPattern("\\d{5} queries on Spark " + SparkHome.NEWEST + ": no finding.");
  }

  private static String soak(String version, String... options) throws Exception {
    List<String> words =
        new ArrayList<>(
            Command.tool("soak", "--sql", "--spark-home=" + SparkHome.ofVersion(version).folder()));
    words.addAll(List.of(options));
    String output =
        Command.run("fuzz-" + version + options[0], words, Duration.ofMinutes(90))
            .succeeded()
            .output();
    assertThat(output)
        .containsPattern(
            "earlyAggregates=[1-9].*joinFilters=[1-9].*rollups=[1-9].*stageFilters=[1-9]");
    return output;
  }
}
