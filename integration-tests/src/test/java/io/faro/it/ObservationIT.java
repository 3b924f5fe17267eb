package io.faro.it;

import static io.faro.it.HistoryServer.get;
import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.moe.Fixture;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.util.Utils;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tab, Prometheus, JMX, the log and the History Server all show what the counters say. */
@Tag("slow")
class ObservationIT {
  private static final List<String> PATHS = List.of("mapped", "read", "write", "tcp");

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {SparkHome.NEWEST, SparkHome.OLDEST})
  void everyViewAgrees(String version) throws Exception {
    Browser browser = new Browser(folder.resolve("profile"));
    Path events = Files.createDirectory(folder.resolve("events"));
    int port = Daemons.freePort();
    String ui = "http://127.0.0.1:" + port;
    List<String> words =
        Submit.faro("observed", version)
            .with(
                "spark.jars",
                Workspace.harnessJar() + "," + Workspace.faroJar() + "," + Workspace.moeJar())
            .with(
                "spark.faro.mapPeers=false spark.ui.enabled=true spark.eventLog.enabled=true spark.ui.port="
                    + port)
            // So that its owner has forgotten the output that is deleted, and counts a fallback.
            .with("spark.faro.openOutputs.max=1")
            .with("spark.eventLog.dir", events.toString())
            .with("spark.metrics.conf.*.sink.jmx.class", "org.apache.spark.metrics.sink.JmxSink")
            .with(
                "spark.metrics.conf.driver.sink.prometheusServlet.class",
                "org.apache.spark.metrics.sink.PrometheusServlet")
            .with("spark.metrics.conf.driver.sink.prometheusServlet.path", "/metrics/prometheus")
            .with(ObservedScenarios.MODEL_KEY, Fixture.of("olmoe").folder().toString())
            .command(
                List.of("sqlRepartition", "smallOutputs", "moeStage", "deletedOutput", "onShow"));
    try (Daemons daemons = new Daemons()) {
      Daemons.Running application =
          daemons.start("observed-" + version, words, Map.of(), ObservedScenarios.READY);
      Document live = followTab(browser, ui + "/jobs/", "tab-" + version);
      Document oneShuffle =
          browser.open(live.select("#faro-shuffles a").last().absUrl("href"), "shuffle-" + version);
      List<String> linked = new ArrayList<>();
      for (var link : live.select("#faro-shuffles tbody tr").last().select("a").subList(0, 2)) {
        linked.add(get(link.absUrl("href")));
      }
      String prometheus = get(ui + "/metrics/prometheus/");
      Command run = application.finish();
      StockComparison counters = new StockComparison(Submit.results(run));

      List<Long> bytes = PATHS.stream().map(path -> counters.total(path + ".bytes")).toList();
      assertThat(bytes.subList(0, 3)).allMatch(each -> each > 0);
      assertThat(live.select("#faro-paths td").eachText())
          .isEqualTo(bytes.stream().map(each -> Utils.bytesToString(each.longValue())).toList());
      assertThat(live.select("#faro-fallbacks tbody").text())
          .contains("fallback.badOutput " + counters.total("fallback.badOutput"));
      assertThat(live.select("#faro-executors tbody tr").eachText())
          .hasSize(2)
          .allMatch(row -> row.matches(".* ms .* ms .* of 96.0 MiB .*"));
      assertThat(
              live.select("[id^=faro-experts] meter").stream()
                  .mapToLong(bar -> Long.parseLong(bar.attr("value")))
                  .sum())
          .isEqualTo(Long.parseLong(counters.results().get("moeStage").answer()))
          .isPositive();
      assertThat(live.select("p strong").text())
          .matches("Faro is active: .* 0% came by RDMA, .* by TCP.");
      assertThat(linked)
          .hasSize(2)
          .satisfiesExactly(
              query -> assertThat(query).containsPattern("Details for Query|Query \\d"),
              stage -> assertThat(stage).contains("Details for Stage"));
      assertThat(oneShuffle.select("#faro-readers tbody tr")).hasSize(2);

      assertThat(prometheus)
          .containsPattern("driver_faro_read_bytes_Value\\S* " + bytes.get(1) + "\n");
      assertThat(counters.results().get("onShow").answer())
          .isEqualTo("driver " + bytes.get(1) + ", executors " + bytes.get(1));
      assertThat(run.output().lines().filter(line -> line.contains(" INFO ")))
          .satisfiesExactly(
              first -> assertThat(first).containsPattern("Faro \\d\\S+ serves shuffles: mode auto"),
              last ->
                  assertThat(last)
                      .contains(
                          Utils.bytesToString(bytes.get(1).longValue()) + " by READ", "badOutput"));

      String history = startHistoryServer(daemons, version, events, Workspace.faroJar().toString());
      assertThat(
              followTab(browser, history, "history-" + version)
                  .select("table[id^=faro]")
                  .eachText())
          .isEqualTo(live.select("table[id^=faro]").eachText());
      assertThat(get(startHistoryServer(daemons, version, events, "")))
          .as("a server without Faro")
          .contains("Completed Jobs")
          .doesNotContain("/faro/");
    }
  }

  private static Document followTab(Browser browser, String jobsPage, String name)
      throws Exception {
    return browser.open(
        browser
            .open(jobsPage, "jobs")
            .select("a.nav-link:containsOwn(Faro)")
            .first()
            .absUrl("href"),
        name);
  }

  /** Returns the page of the application's jobs. */
  private static String startHistoryServer(
      Daemons daemons, String version, Path events, String classPath) throws Exception {
    return HistoryServer.start(daemons, version, events, classPath) + "/jobs/";
  }
}
