package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every job on every path, with the packaged jar, against stock Spark. */
@Tag("cluster")
class PathsIT {
  @ParameterizedTest
  @ValueSource(strings = {SparkHome.NEWEST, SparkHome.OLDEST})
  void oneSettingMapsEveryBlockOnOneHost(String version) throws Exception {
    StockComparison faro =
        StockComparison.of(Submit.faro("mapped", version), version, Submit.ALL_JOBS);
    faro.usedOnly("mapped");
    assertThat(faro.total(Run.REMOTE_BYTES)).isZero();
    for (String job : List.of("groupByKey", "sqlRepartition", "javaSerializer", "reduceByKey")) {
      Run run = faro.results().get(job);
      assertThat(run.counter(Run.LOCAL_BYTES)).as(job).isEqualTo(run.counter(Run.WRITTEN_BYTES));
      assertThat(run.counter(Run.READ_BLOCKS))
          .as(job)
          .isEqualTo(Submit.reference(version).get(job).counter(Run.READ_BLOCKS));
      assertThat(run.counter("writer.outputs") > 0)
          .as("Faro's writer in " + job)
          .isEqualTo(!job.equals("javaSerializer"));
    }
  }

  @Test
  void requiredModeReadsAndWritesAndNeverUsesTcp() throws Exception {
    runInRequiredMode(SparkHome.NEWEST);
  }

  private static void runInRequiredMode(String version) throws Exception {
    Submit remote =
        Submit.faro("remote", version)
            .with("spark.faro.mode", "required")
            .with("spark.faro.mapPeers", "false");
    StockComparison faro = StockComparison.of(remote, version, Submit.ALL_JOBS);
    faro.usedOnly("mapped", "read", "write");
    assertThat(faro.total(Run.REMOTE_BYTES))
        .isEqualTo(faro.total("read.bytes") + faro.total("write.bytes"));
    assertThat(faro.total("remote.retries")).isZero();
  }

  /** This also has Spark's own fetch and decoders read the files of Faro's writer. */
  @Test
  void withoutATransportBlocksGoOverTcpAndAreCounted() throws Exception {
    runWithoutATransport(SparkHome.NEWEST);
  }

  @Test
  @Tag("slow")
  void alsoOnTheOldestSpark() throws Exception {
    runInRequiredMode(SparkHome.OLDEST);
    runWithoutATransport(SparkHome.OLDEST);
  }

  private static void runWithoutATransport(String version) throws Exception {
    Submit cut =
        Submit.faro("no-transport", version)
            .with("spark.faro.mapPeers", "false")
            .with("spark.faro.transports", "shm")
            .with("spark.faro.shm.dir", "/proc/absent");
    StockComparison faro = StockComparison.of(cut, version, Submit.ALL_JOBS);
    faro.usedOnly("mapped", "tcp");
    assertThat(faro.total("tcp.noRdma")).isEqualTo(faro.total("tcp.blocks"));
    assertThat(faro.total("writer.outputs")).isPositive();
  }

  @Test
  @Tag("slow")
  void worksInLocalMode() throws Exception {
    StockComparison.of(
            Submit.faro("local", SparkHome.NEWEST).with("spark.master", "local[*]"),
            SparkHome.NEWEST,
            Submit.ALL_JOBS)
        .usedOnly("mapped");
  }
}
