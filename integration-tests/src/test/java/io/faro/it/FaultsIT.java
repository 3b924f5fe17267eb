package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Real signals and real limits, on real executors. */
@Tag("cluster")
@Tag("slow")
class FaultsIT {
  /** Runs its first argument in a mount namespace of its own, and then the rest. */
  static Submit withMounts(Submit submit, String script, String... variables) {
    return submit
        .through("env")
        .through(variables)
        .through(
            "unshare",
            "--map-root-user",
            "--mount",
            "sh",
            "-ec",
            script + "; exec \"$@\"",
            "mounts");
  }

  @Test
  void jobsSurvivePausesKillsCancellationsAndRetries() throws Exception {
    StockComparison faro =
        StockComparison.ofScenes(
            Submit.remote("faults")
                .with(
                    "spark.faro.mode=required spark.faro.timeout=3s spark.faro.buffers.max=256k spark.faro.idleTimeout=20s"),
            "pausedOwner",
            "cancelled",
            "barrierRetried",
            "ownerKilledInMidFetch",
            "indeterminate",
            "lateExecutor",
            "nothingLeft");
    StockComparison paused = faro.only("pausedOwner");
    paused.usedOnly("mapped", "read");
    assertThat(paused.total(Run.FAILED_TASKS) + paused.total("remote.retries")).isZero();
    faro.only("lateExecutor").usedOnly("mapped", "read");
  }

  @Test
  void aFullDiskAndACutFileCostNoExecutor(@TempDir Path disk) throws Exception {
    Submit submit =
        Submit.faro("disk", SparkHome.NEWEST)
            .with("spark.local.dir", disk.toString())
            .with("spark.task.maxFailures=1 spark.unsafe.exceptionOnMemoryLeak=true");
    StockComparison faro =
        StockComparison.ofScenes(
            withMounts(submit, "mount -t tmpfs -o size=100m disk \"$DISK\"", "DISK=" + disk),
            "fullDisk",
            "cutUnderAMapping");
    assertThat(faro.only("cutUnderAMapping").total("mapped.bytes")).isPositive();
    assertThat(faro.total("tcp.blocks")).isZero();
  }

  @Test
  void sharedMemoryOfADefaultContainerMayRunOut() throws Exception {
    List<String> jobs = List.of("groupByKey", "smallOutputs", "largeBlocks", "sqlRepartition");
    Submit submit =
        withMounts(
            Submit.remote("small-shm"),
            "mount -t tmpfs -o size=64m shm /dev/shm; head -c 65000K /dev/zero > /dev/shm/taken");
    StockComparison faro = StockComparison.of(submit, SparkHome.NEWEST, jobs);
    assertThat(faro.total("read.bytes")).isPositive();
    assertThat(faro.total("fallback.transferFailed"))
        .as("blocks for which there was no buffer")
        .isPositive();
  }

  /** A folder in sysfs stands for the device, since Faro loads no library on a host without one. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "noexec|mount -t tmpfs -o noexec tmp \"$FOLDER\"|failed to map segment",
        "no-library|mount --bind /dev/null \"$(readlink -f /usr/lib/*/libibverbs.so.1)\"|libibverbs.so.1"
      })
  void aLibraryThatCannotLoadMeansTcpAndOneWarning(
      String name, String mount, String cause, @TempDir Path folder) throws Exception {
    Submit submit =
        Submit.faro(name, SparkHome.NEWEST)
            .with("spark.faro.transports", "verbs")
            // Spark's own default here needs a native library too.
            .with("spark.shuffle.mapStatus.compression.codec", "lz4")
            .with(
                "spark.executor.extraJavaOptions",
                Submit.QUICK_JVM + " -Djava.io.tmpdir=" + folder);
    Command run =
        withMounts(
                submit,
                "mount -t tmpfs class /sys/class; mkdir -p /sys/class/infiniband/card; " + mount,
                "FOLDER=" + folder)
            .run(List.of("executorLogs"));
    StockComparison.ofScenes(run, "executorLogs").usedOnly("mapped", "tcp");
    assertThat(
            run.output()
                .lines()
                .filter(
                    line ->
                        line.startsWith(FaultScenarios.LOG_TAG)
                            && line.contains("Cannot load the native library")))
        .as("one line for each executor")
        .hasSize(2)
        .allMatch(line -> line.contains(cause));
  }

  @Test
  void aShortSoakFindsNothing() throws Exception {
    Command run =
        Command.run(
            "soak", Command.tool("soak", "--seed", "1", "--jobs", "50"), Duration.ofMinutes(15));
    assertThat(run.succeeded().output())
        .containsPattern("50 jobs under as many faults, [1-9]\\d of them felt");
  }
}
