package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Spark's features that need a cluster manager or two host names. */
@Tag("cluster")
@Tag("slow")
class ClusterFeaturesIT {
  private static final String DYNAMIC =
      "spark.dynamicAllocation.enabled=true spark.dynamicAllocation.initialExecutors=2 spark.dynamicAllocation.executorIdleTimeout=10s";

  @TempDir static Path folder;
  private static Standalone cluster;
  private static String service;

  @BeforeAll
  static void start() throws Exception {
    cluster = new Standalone(SparkHome.ofVersion(SparkHome.NEWEST), folder);
    service =
        "spark.shuffle.service.enabled=true spark.shuffle.service.port="
            + cluster.startShuffleService();
    cluster.start();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  private static Submit submit(String name) throws IOException {
    return Submit.remote(name)
        .with("spark.master", cluster.url())
        .with("spark.executor.cores", "1");
  }

  @Test
  void theShuffleServiceServesADeadOwnersOutputs() throws Exception {
    StockComparison faro = StockComparison.ofScenes(submit("service").with(service), "ownerKilled");
    assertThat(faro.total("read.bytes")).isPositive();
    assertThat(faro.total("tcp.bytes")).isPositive();
    assertThat(faro.total(Run.FAILED_TASKS)).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void dynamicAllocationReleasesAllOwnersToTheService(boolean mapPeers) throws Exception {
    Submit submit =
        submit("dynamic-service-" + mapPeers)
            .with(service)
            .with(DYNAMIC)
            .with("spark.faro.mapPeers=" + mapPeers);
    StockComparison faro = StockComparison.ofScenes(submit, "allOwnersReleased");
    assertThat(faro.total("tcp.bytes") == 0).as("all came from mapped files").isEqualTo(mapPeers);
    assertThat(faro.total(Run.FAILED_TASKS)).isZero();
  }

  @Test
  void dynamicAllocationKeepsOwnersWhileItTracksTheirShuffle() throws Exception {
    Submit submit =
        submit("dynamic-tracking")
            .with(DYNAMIC)
            .with("spark.dynamicAllocation.shuffleTracking.enabled=true spark.faro.mode=required");
    StockComparison.ofScenes(submit, "ownersTracked").usedOnly("mapped", "read");
  }

  @Test
  void migratedOutputsAreReadFromTheirNewOwners() throws Exception {
    Submit submit =
        submit("decommission")
            .with(
                "spark.cores.max=3 spark.faro.mode=required spark.decommission.enabled=true spark.storage.decommission.enabled=true spark.storage.decommission.shuffleBlocks.enabled=true");
    StockComparison faro = StockComparison.ofScenes(submit, "ownerDecommissioned");
    faro.usedOnly("mapped", "read");
    assertThat(faro.total(Run.FAILED_TASKS) + faro.total("remote.retries")).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void onlyTheAttemptThatSparkAcceptedIsRead(boolean mapPeers) throws Exception {
    Submit submit =
        submit("speculation-" + mapPeers)
            .with(
                "spark.speculation=true spark.speculation.quantile=0.5 spark.faro.mode=required spark.faro.mapPeers="
                    + mapPeers);
    assertThat(
            StockComparison.ofScenes(submit, "speculation")
                .total(mapPeers ? "mapped.bytes" : "read.bytes"))
        .isPositive();
  }
}
