package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Faro's results of some jobs, which have been found equal to stock Spark's. */
record StockComparison(Map<String, Run> results) {
  static StockComparison of(Map<String, Run> stock, Command faro, List<String> jobs)
      throws IOException {
    Map<String, Run> results = Submit.results(faro);
    assertThat(results.keySet()).containsExactlyElementsOf(jobs);
    results.forEach(
        (job, run) -> {
          assertThat(run.answer())
              .as(job)
              .isEqualTo(stock.get(job).answer())
              .doesNotEndWith("adapted: false");
          assertThat(run.counter(Run.FAILED_TASKS)).as("failed tasks of " + job).isZero();
          // How a skewed partition is split, and so how often the other side is read, depends on
          // compressed sizes.
          if (!job.equals("adaptiveSkew")) {
            for (String metric : List.of(Run.WRITTEN_RECORDS, Run.READ_RECORDS)) {
              assertThat(run.counter(metric))
                  .as(metric + " of " + job)
                  .isEqualTo(stock.get(job).counter(metric));
            }
          }
        });
    return new StockComparison(results);
  }

  static StockComparison of(Submit faro, String version, List<String> jobs) throws Exception {
    return of(Submit.reference(version), faro.run(jobs), jobs);
  }

  /** Scenes repeat work, so only their answers can be compared. */
  static StockComparison ofScenes(Submit faro, String... scenarios) throws Exception {
    return ofScenes(faro.run(List.of(scenarios)), scenarios);
  }

  static StockComparison ofScenes(Command faro, String... scenarios) throws Exception {
    Map<String, Run> results = Submit.results(faro);
    assertThat(results.keySet()).containsExactly(scenarios);
    String stock = Submit.reference(SparkHome.NEWEST).get(Scenario.LIKE).answer();
    results.forEach((scenario, run) -> assertThat(run.answer()).as(scenario).isEqualTo(stock));
    return new StockComparison(results);
  }

  StockComparison only(String job) {
    return new StockComparison(Map.of(job, results.get(job)));
  }

  long total(String counter) {
    return results.values().stream().mapToLong(run -> run.counter(counter)).sum();
  }

  /** Exactly these paths carried bytes, and Spark's metrics count the same bytes as Faro does. */
  void usedOnly(String... paths) {
    assertThat(
            Stream.of("mapped", "read", "write", "tcp")
                .filter(path -> total(path + ".bytes") > 0 || total(path + ".blocks") > 0))
        .containsExactlyInAnyOrder(paths);
    results.forEach(
        (job, run) ->
            assertThat(run.counter(Run.LOCAL_BYTES) + run.counter(Run.REMOTE_BYTES))
                .as("bytes read by " + job)
                .isEqualTo(Stream.of(paths).mapToLong(path -> run.counter(path + ".bytes")).sum()));
  }
}
