package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The SQL rules in the packaged jar, on the newest and the oldest Spark. */
@Tag("cluster")
class SqlRulesIT {
  private static final String JOIN = "filteredHashJoin";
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
                .run(List.of(JOIN, "executorLostWhileCollecting")));
    assertThat(runs.get(JOIN).answer()).isEqualTo(ANSWER + ", hash joins: 1");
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
    assertThat(run.answer()).isEqualTo(ANSWER + ", hash joins: 0");
    assertThat(run.counter(Run.DROPPED_ROWS)).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {SparkHome.NEWEST, SparkHome.OLDEST})
  void randomQueriesGiveNoFinding(String version) throws Exception {
    fuzz(version, 30);
  }

  @ParameterizedTest
  @ValueSource(strings = {"4.0.5", "4.1.4", "4.2.1"})
  @Tag("slow")
  void norOnTheVersionsBetween(String version) throws Exception {
    fuzz(version, 100);
  }

  private static void fuzz(String version, int queries) throws Exception {
    List<String> words =
        Command.tool(
            "soak",
            "--sql",
            "--seed=0",
            "--jobs=" + queries,
            "--spark-home=" + SparkHome.ofVersion(version).folder());
    assertThat(Command.run("fuzz-" + version, words, Duration.ofMinutes(15)).succeeded().output())
        .contains(queries + " queries on Spark " + version + ": no finding.")
        .containsPattern("hash join=[1-9].*hashed keys=[1-9].*join filter=[1-9]")
        .containsPattern("Rows dropped: [1-9]");
  }
}
