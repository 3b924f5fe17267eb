package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("cluster")
class ReplicasIT {
  private static Submit submit(String name, String version, String settings) throws IOException {
    Submit submit =
        Submit.faro("replicas-" + name, version)
            .with("spark.faro.replicas=1 spark.deploy.maxExecutorRetries=-1")
            .with(settings);
    SparkHome.localCluster(3, 1, 1024).forEach(submit::with);
    return submit;
  }

  @Test
  void copiesComeByWriteAndServeInMidFetch() throws Exception {
    StockComparison faro =
        StockComparison.ofScenes(
            submit(
                "write",
                SparkHome.NEWEST,
                "spark.faro.mapPeers=false spark.faro.seal=always spark.faro.buffers.max=512k spark.faro.idleTimeout=5s"),
            "copyInMidFetch",
            "copyInMidBlock",
            "nothingLeft");
    assertThat(faro.total("replica.bytes")).isPositive();
    assertThat(faro.only("nothingLeft").total("replica.tcpBytes")).isZero();
    assertThat(faro.only("copyInMidFetch").total("replica.blocksRead")).isPositive();
    assertThat(faro.only("copyInMidBlock").total("replica.blocksRead")).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {SparkHome.OLDEST, "4.1.4"})
  @Tag("slow")
  void withoutRdmaTheyComeByTcp(String version) throws Exception {
    StockComparison faro =
        StockComparison.ofScenes(
            submit("tcp", version, "spark.faro.transports=verbs"),
            "copyInMidFetch",
            "copiesOutliveOwners",
            "copyLostToo");
    assertThat(faro.total("replica.tcpBytes")).isPositive().isEqualTo(faro.total("replica.bytes"));
    assertThat(faro.only("copyInMidFetch").total("replica.blocksRead")).isPositive();
  }

  @Test
  @Tag("slow")
  void retriedStagesAndEncryptedFilesGiveStocksAnswer() throws Exception {
    StockComparison faro =
        StockComparison.ofScenes(
            submit(
                "encrypted",
                SparkHome.NEWEST,
                "spark.io.encryption.enabled=true spark.authenticate=true spark.authenticate.secret=s"),
            "copiesOutliveOwners",
            "barrierRetried",
            "deletedOutput");
    assertThat(faro.total("replica.outputs")).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {SparkHome.OLDEST, SparkHome.NEWEST})
  @Tag("slow")
  void decommissioningMigratesNothingThatHasACopy(String version) throws Exception {
    Command run =
        submit(
                "decommission",
                version,
                "spark.decommission.enabled=true spark.storage.decommission.enabled=true spark.storage.decommission.shuffleBlocks.enabled=true")
            .run(List.of("copiesAreHandedOver"));
    StockComparison.ofScenes(run, "copiesAreHandedOver");
    assertThat(run.output())
        .doesNotContain("Received shuffle index block update")
        .contains("to their copies");
  }

  @ParameterizedTest
  @ValueSource(strings = {SparkHome.OLDEST, SparkHome.NEWEST})
  @Tag("slow")
  void dynamicAllocationReleasesAllButTheLastHolder(String version) throws Exception {
    StockComparison faro =
        StockComparison.ofScenes(
            submit(
                "dynamic",
                version,
                "spark.dynamicAllocation.enabled=true spark.dynamicAllocation.initialExecutors=3 spark.dynamicAllocation.executorIdleTimeout=8s"),
            "copiesFreeIdleExecutors");
    assertThat(faro.total("replica.outputs")).isGreaterThanOrEqualTo(RddJobs.MAPS);
  }

  @Test
  @Tag("slow")
  void aFullDiskRefusesCopiesAndTheJobGoesOn(@TempDir Path disk) throws Exception {
    String fill =
        "mount -t tmpfs -o size=400m none " + disk + "; fallocate -l 365m " + disk + "/full";
    Submit submit = submit("full", SparkHome.NEWEST, "spark.local.dir=" + disk);
    StockComparison faro =
        StockComparison.ofScenes(FaultsIT.withMounts(submit, fill), "copiesRefused");
    assertThat(faro.total("replica.outputs")).isZero();
  }
}
