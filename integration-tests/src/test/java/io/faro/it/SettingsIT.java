package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Settings of Spark's and of Faro's that change how a shuffle is stored or moved. */
@Tag("cluster")
class SettingsIT {
  private static final String VERSION = SparkHome.NEWEST;
  static final List<String> JOBS =
      List.of(
          "groupByKey",
          "smallOutputs",
          "reduceByKey",
          "combineIntoLists",
          "sortStringsDescending",
          "combineAndSort",
          "javaSerializer",
          "sqlRepartition",
          "adaptiveCoalesce");

  private static Submit remote(String name) throws IOException {
    return Submit.remote(name).with("spark.faro.mode", "required");
  }

  /** Settings that do not affect each other share an application. */
  private static void takesTheOneSidedPaths(String settings) throws Exception {
    StockComparison faro =
        StockComparison.of(remote(settings.split(" ", -1)[0]).with(settings), VERSION, JOBS);
    faro.usedOnly("mapped", "read", "write");
    assertThat(faro.total("remote.retries")).isZero();
  }

  @Test
  void filesOfSparksWritersTakeTheOneSidedPaths() throws Exception {
    takesTheOneSidedPaths(
        "spark.faro.writer.enabled=false spark.reducer.maxReqsInFlight=1 spark.reducer.maxBlocksInFlightPerAddress=1");
  }

  @ParameterizedTest
  @Tag("slow")
  @ValueSource(
      strings = {
        "spark.io.compression.codec=zstd spark.shuffle.checksum.algorithm=CRC32C",
        "spark.shuffle.compress=false spark.kryo.referenceTracking=false",
        "spark.io.compression.codec=snappy spark.shuffle.checksum.enabled=false",
        "spark.io.compression.codec=lzf spark.io.compression.lzf.parallel.enabled=false spark.kryo.unsafe=false"
      })
  void everyCodecTakesTheOneSidedPaths(String settings) throws Exception {
    takesTheOneSidedPaths(settings);
  }

  @Test
  void writerAndSorterSpill() throws Exception {
    Map<String, Run> results =
        Submit.results(
            remote("spills")
                .with("spark.shuffle.spill.numElementsForceSpillThreshold", "3000")
                .run(JOBS));
    // A map task that runs out of memory combines less, so only the answers can be compared.
    for (String job : JOBS) {
      assertThat(results.get(job).answer())
          .as(job)
          .isEqualTo(Submit.reference(VERSION).get(job).answer());
    }
    StockComparison faro = new StockComparison(results);
    assertThat(faro.total("writer.spills")).isPositive();
    assertThat(faro.total("reader.spills")).isPositive();
    assertThat(faro.total(Run.SPILLED_BYTES)).isPositive();
  }

  @ParameterizedTest
  @Tag("slow")
  @ValueSource(
      strings = {
        "spark.shuffle.push.enabled=true",
        "spark.shuffle.sort.io.plugin.class=io.faro.it.OtherStorage"
      })
  void whatFaroCannotServeIsLeftToSparkWithTheReason(String setting) throws Exception {
    String key = setting.split("=", -1)[0];
    Command run =
        Submit.faro(key, VERSION)
            .with(setting)
            .with("spark.executor.extraClassPath", Submit.JOBS_JAR.toString())
            .run(List.of("groupByKey"));
    StockComparison faro =
        StockComparison.of(Submit.reference(VERSION), run, List.of("groupByKey"));
    assertThat(faro.results().get("groupByKey").counters().keySet())
        .allMatch(name -> name.startsWith("spark."));
    assertThat(run.output()).contains("Faro leaves all shuffles to Spark: " + key);
  }

  @Test
  @Tag("slow")
  void theBudgetFollowsAnExecutorsResourceProfile() throws Exception {
    Submit submit =
        Submit.faro("resource-profile", VERSION)
            .with("spark.executor.cores=1 spark.dynamicAllocation.enabled=true")
            .with("spark.dynamicAllocation.shuffleTracking.enabled=true")
            .with("spark.dynamicAllocation.maxExecutors=1")
            .with("spark.scheduler.minRegisteredResourcesRatio=0");
    // A quarter of Spark's least overhead, and of the profile's 2 GiB.
    assertThat(
            Submit.results(submit.run(List.of("resourceProfile"))).get("resourceProfile").answer())
        .isEqualTo("96 512");
  }

  @Test
  void offIsStockSpark() throws Exception {
    StockComparison faro =
        StockComparison.of(
            Submit.faro("off", VERSION).with("spark.faro.mode", "off"),
            VERSION,
            List.of("groupByKey"));
    assertThat(faro.results().get("groupByKey").counters().keySet())
        .contains(Run.REMOTE_BYTES)
        .allMatch(name -> name.startsWith("spark."));
  }

  @Test
  void aWrongValueStopsTheApplicationAtItsStart() throws Exception {
    Command run = Submit.faro("wrong-value", VERSION).with("spark.faro.mode", "fast").run(JOBS);
    assertThat(run.status()).isNotZero();
    assertThat(run.output())
        .contains("spark.faro.mode is 'fast', but it must be auto, required or off")
        .doesNotContain(Jobs.TAG);
  }
}
