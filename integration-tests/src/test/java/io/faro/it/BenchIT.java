package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.harness.SparkHome;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The benchmark as a user repeats it on a cluster of their own. No time is asserted. */
@Tag("cluster")
@Tag("slow")
class BenchIT {
  @Test
  void tpcdsRunsOnAStandaloneClusterWithItsOwnDataFolder(@TempDir Path folder) throws Exception {
    SparkHome home = SparkHome.ofVersion(SparkHome.NEWEST);
    Path json = folder.resolve("report.json");
    try (Standalone cluster = new Standalone(home, folder)) {
      cluster.start();
      List<String> words =
          Command.tool(
              "bench",
              "tpcds",
              "--queries=q97",
              "--scale=0.01",
              "--setups=stock-tcp,faro-remote",
              "--warm-ups=0",
              "--runs=1",
              "--master=" + cluster.url(),
              "--spark-home=" + home.folder(),
              "--data=" + folder.resolve("tables"),
              "--json=" + json);
      for (String setting :
          List.of(
              "spark.cores.max=2",
              "spark.executor.cores=1",
              "spark.scheduler.minRegisteredResourcesRatio=1",
              "spark.scheduler.maxRegisteredResourcesWaitingTime=600s",
              // Several reducers that run anywhere, so that blocks must cross between executors.
              "spark.sql.adaptive.enabled=false",
              "spark.sql.shuffle.partitions=8",
              "spark.shuffle.reduceLocality.enabled=false",
              "spark.driver.host=127.0.0.1",
              "spark.driver.extraJavaOptions=" + Submit.QUICK_JVM,
              "spark.executor.extraJavaOptions=" + Submit.QUICK_JVM)) {
        words.add("--conf=" + setting);
      }
      assertThat(
              Command.run("bench-standalone", words, Duration.ofMinutes(10)).succeeded().output())
          .contains("All answers are equal.", cluster.url());
    }

    JsonNode results = new ObjectMapper().readTree(json.toFile()).get("results");
    JsonNode stock = results.get(0).get("bytesByPath");
    JsonNode faro = results.get(1).get("bytesByPath");
    assertThat(stock.get("tcp").asLong()).isPositive();
    assertThat(faro.get("read").asLong() + faro.get("write").asLong()).isPositive();
    assertThat(faro.get("tcp").asLong()).isZero();
    assertThat(folder.resolve("tables/scale-0.01/store_sales")).isNotEmptyDirectory();
    assertThat(folder.resolve("report.html")).content().contains("<svg", "q97");
  }
}
