package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * {@code FaroPlugin} beside Spark's own shuffle manager. {@link EcosystemIT} has it beside Comet's.
 */
@Tag("cluster")
class PluginIT {
  private static final List<String> JOBS =
      List.of("groupByKey", "smallOutputs", "sqlRepartition", "adaptiveCoalesce");

  private static Submit plugin(String name, String version) throws Exception {
    return Submit.faro("plugin-" + name, version)
        .with("spark.shuffle.manager=sort spark.plugins=io.faro.spark.FaroPlugin")
        .with("spark.shuffle.readHostLocalDisk=false spark.faro.mapPeers=false");
  }

  private static void carriesEveryRemoteBlock(String version) throws Exception {
    StockComparison faro =
        StockComparison.of(
            plugin("required", version).with("spark.faro.mode=required"), version, JOBS);
    assertThat(faro.total("shm.bytes")).isPositive().isEqualTo(faro.total(Run.REMOTE_BYTES));
    assertThat(faro.total("tcp.blocks") + faro.total("writer.outputs")).isZero();
  }

  @Test
  void itCarriesEveryRemoteBlock() throws Exception {
    carriesEveryRemoteBlock(SparkHome.NEWEST);
  }

  @Test
  void theSqlRulesRunBesideAManagerThatKeepsItsBlocksToItself() throws Exception {
    String job = "filteredJoin";
    Submit beside =
        plugin("rules", SparkHome.NEWEST)
            .with("spark.master=local[2] spark.sql.autoBroadcastJoinThreshold=-1")
            .with("spark.sql.constraintPropagation.enabled=false")
            .with("spark.shuffle.manager", OtherManager.class.getName());
    Run run = Submit.results(beside.run(List.of(job))).get(job);
    assertThat(run.answer()).startsWith("[[666667,666666333333]]");
    assertThat(run.counter(Run.DROPPED_ROWS)).isGreaterThanOrEqualTo(1_333_333);
  }

  @Test
  @Tag("slow")
  void alsoOnTheOldestSpark() throws Exception {
    carriesEveryRemoteBlock(SparkHome.OLDEST);
  }

  @Test
  @Tag("slow")
  void withoutATransportSparkFetchesThem() throws Exception {
    Submit cut =
        plugin("cut", SparkHome.NEWEST)
            .with("spark.faro.transports=shm spark.faro.shm.dir=/proc/absent");
    StockComparison faro = StockComparison.of(cut, SparkHome.NEWEST, JOBS);
    assertThat(faro.total("tcp.bytes")).isPositive().isEqualTo(faro.total(Run.REMOTE_BYTES));
    assertThat(faro.total("tcp.noRdma")).isEqualTo(faro.total("tcp.blocks"));
  }

  @Test
  @Tag("slow")
  void whereTheSeamDoesNotFitItSaysSo() throws Exception {
    Command run =
        plugin("other", SparkHome.NEWEST)
            .with("spark.shuffle.manager", OtherManager.class.getName())
            .run(JOBS);
    StockComparison faro = StockComparison.of(Submit.reference(SparkHome.NEWEST), run, JOBS);
    assertThat(faro.total("shm.bytes") + faro.total("tcp.bytes")).isZero();
    assertThat(run.output())
        .containsOnlyOnce(
            "Faro leaves all shuffles to Spark: io.faro.it.OtherManager does not keep its outputs");
  }
}
