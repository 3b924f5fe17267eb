package io.faro.bench.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.bench.cluster.SetUp;
import io.faro.bench.cluster.WorkloadRuns;
import io.faro.harness.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportTest {
  private static WorkloadRuns outcome(
      String workload, SetUp setUp, String answer, double... wallSeconds) {
    List<Run> runs =
        DoubleStream.of(wallSeconds)
            .mapToObj(wall -> new Run(answer, wall, 2 * wall, Map.of()))
            .toList();
    return new WorkloadRuns(workload, setUp, runs.get(0), runs, Set.of(answer));
  }

  private static String text(Report report) {
    return ReportPage.of(report).toText();
  }

  private static JsonOption option(Path file) {
    JsonOption option = new JsonOption();
    option.json = file;
    return option;
  }

  @Test
  void gainsAreOverTheFasterStockAndForTheRemotePathsOverTcp() {
    Report report =
        Report.of(
            "",
            "",
            List.of(
                outcome("a", SetUp.STOCK_TCP, "x", 8, 9, 7),
                outcome("a", SetUp.STOCK_LOCAL, "x", 4, 4, 90),
                outcome("a", SetUp.FARO, "x", 1, 1, 1),
                outcome("a", SetUp.FARO_REMOTE, "x", 1, 1, 1),
                outcome("b", SetUp.STOCK_TCP, "y", 1, 1.5),
                outcome("b", SetUp.STOCK_LOCAL, "y", 3, 3),
                outcome("b", SetUp.FARO, "y", 5, 5)));
    assertThat(
            report.results().stream()
                .map(Summary::gain)
                .filter(Objects::nonNull)
                .map(Summary.Gain::wall))
        .containsExactly(4.0, 8.0, 0.25);
    assertThat(report.totals().get(2).gain().wall()).isEqualTo(1.0);
    assertThat(report.totals().get(2).slower()).containsExactly("b");
    assertThat(report.answersAgree()).isTrue();
  }

  @Test
  void oneRunHasNoSpreadToBeSlowerBeyond() {
    List<WorkloadRuns> once =
        List.of(outcome("q7", SetUp.STOCK_TCP, "x", 1), outcome("q7", SetUp.FARO, "x", 2));
    List<WorkloadRuns> twice =
        List.of(outcome("q7", SetUp.STOCK_TCP, "x", 1, 1), outcome("q7", SetUp.FARO, "x", 2, 2));
    assertThat(Report.of("", "", once).totals().get(1).slower()).isEmpty();
    assertThat(text(Report.of("", "", once))).doesNotContainPattern("(?m)^faro .* (q7|none)$");
    assertThat(text(Report.of("", "", twice))).containsPattern("(?m)^faro .* q7$");
  }

  @Test
  void differentAnswersAreReported() {
    Report report =
        Report.of(
            "",
            "",
            List.of(outcome("a", SetUp.STOCK_TCP, "x", 1), outcome("a", SetUp.FARO, "y", 1)));
    assertThat(text(report)).contains("ANSWERS DIFFER in a.");
  }

  @Test
  void aBenchmarkThatWasCutOffIsResumedOnlyByTheSameCommand(@TempDir Path folder)
      throws IOException {
    Path json = folder.resolve("report.json");
    List<SetUp> setUps = List.of(SetUp.STOCK_TUNED, SetUp.FARO);
    Results first = new Results(option(json), "tpcds", "Title", "Spark", 2);
    first.resume(setUps, 1);
    first.add(List.of(outcome("q7", SetUp.STOCK_TUNED, "x", 3), outcome("q7", SetUp.FARO, "x", 1)));

    Results second = new Results(option(json), "tpcds", "Title", "Spark", 2);
    second.resume(setUps, 1);
    assertThat(List.of(second.has("q7"), second.has("q8"))).containsExactly(true, false);
    second.add(
        List.of(outcome("q8", SetUp.STOCK_TUNED, "y", 3), outcome("q8", SetUp.FARO, "y", 1)));
    assertThat(json).content().contains("q7", "q8").doesNotContain("only the first");

    assertThatThrownBy(
            () -> new Results(option(json), "tpcds", "Title", "Other Spark", 2).resume(setUps, 1))
        .hasMessageContaining("is from another benchmark");
    assertThatThrownBy(
            () ->
                new Results(option(json), "tpcds", "Title", "Spark", 2)
                    .resume(List.of(SetUp.FARO), 1))
        .hasMessageContaining("is from another benchmark");
    Files.writeString(json, "{}");
    assertThatThrownBy(() -> first.resume(setUps, 1))
        .hasMessageContaining("is no report of a benchmark");
  }

  @Test
  void aBenchmarkThatStopsLeavesItsReportsAndSaysWhatIsMissing(@TempDir Path folder)
      throws IOException {
    Path json = folder.resolve("report.json");
    Results results = new Results(option(json), "tpcds", "Title", "", 2);
    results.add(List.of(outcome("q7", SetUp.FARO, "x", 1)));
    assertThat(json).content().contains("q7", "only the first 1 of 2");
    assertThat(folder.resolve("report.html")).content().contains("q7", "only the first 1 of 2");

    results.add(List.of(outcome("q25", SetUp.FARO, "y", 1)));
    assertThat(json).content().contains("q7", "q25").doesNotContain("only the first");
    assertThat(results.finish()).isZero();
  }

  @Test
  void thePageHasChartsAndKeepsTextAsText() {
    String page =
        ReportPage.of(
                Report.of("<b>%s", "<script>", List.of(outcome("\"><i>", SetUp.FARO, "x", 1))))
            .toHtml();
    assertThat(page)
        .contains("<svg", "&lt;b&gt;%s", "&lt;script&gt;")
        .doesNotContain("<b>", "<script>", "<i>");
  }

  @Test
  void theChartHasEachSetUpsTotalAndRefusesAReportThatLacksOne() {
    List<WorkloadRuns> all = new ArrayList<>();
    for (String query : List.of("q1", "q2")) {
      all.add(outcome(query, SetUp.STOCK_LOCAL, "x", 60));
      all.add(outcome(query, SetUp.COMET, "x", 20));
      all.add(outcome(query, SetUp.COMET_FARO, "x", 10));
      all.add(outcome(query, SetUp.FARO, "x", 30));
    }
    assertThat(SpeedChart.draw(List.of(Report.of("A & B", "Spark 4.1.4, Java 17", all))))
        .containsSubsequence(
            "on Spark 4.1.4.",
            "A &amp; B: 2 queries",
            "120 s",
            "Faro",
            "60 s, 2.0x",
            "Comet",
            "40 s, 3.0x",
            "Comet with Faro",
            "20 s, 6.0x");
    assertThatThrownBy(() -> SpeedChart.draw(List.of(Report.of("", "", all.subList(0, 3)))))
        .hasMessageContaining("has not run on faro");
  }
}
