package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.spark.conf.FaroClasses;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real verbs, on the Soft-RoCE device of an emulated guest. */
@Tag("guest")
@Tag("slow")
class GuestIT {
  private static final String VERSION = SparkHome.NEWEST;

  @Test
  void devicesPortsAndAddressesComeBackIntoUse() throws Exception {
    Guest.assertAllPassed(
        Guest.ONE
            .with("GUEST_DEVICES=2")
            .run(
                "recovery",
                Guest.suite(".*", List.of(), "io.faro.shuffle.VerbsRecovery"),
                Duration.ofMinutes(15)));
  }

  /** Linux 6.1 pins only writable pages. */
  @Test
  void anOldKernelDoesNotWriteMapOutputsAgain() throws Exception {
    Guest.assertAllPassed(
        Guest.ONE
            .with("GUEST_KERNEL=linux-image-amd64")
            .run(
                "old-kernel",
                Guest.suite(Guest.FEW_JARS, List.of(), "io.faro.transport.verbs.OldKernelFiles"),
                Duration.ofMinutes(10)));
  }

  @Test
  void verbsSurvivesLimitsAndFaults() throws Exception {
    Path shim = Files.createDirectories(Command.LOGS).resolve("failing_verbs.so");
    Path source = Workspace.root().resolve("integration-tests/src/test/c/failing_verbs.c");
    Command.run(
            "failing-verbs",
            List.of(
                "gcc",
                "-shared",
                "-fPIC",
                "-Wall",
                "-Werror",
                source.toString(),
                "-o",
                shim.toString(),
                "-Wl,--no-as-needed",
                "-lrdmacm",
                "-libverbs"),
            Duration.ofMinutes(1))
        .succeeded();
    List<String> words =
        new ArrayList<>(
            List.of("setpriv", "--bounding-set=-ipc_lock", "env", "LD_PRELOAD=" + shim));
    words.addAll(Guest.suite(".*", List.of(), "io.faro.shuffle.VerbsFaults"));
    Guest.assertAllPassed(Guest.ONE.run("faults", words, Duration.ofMinutes(10)));
  }

  @Test
  void anRddJobTravelsByReadAndWrite() throws Exception {
    overVerbs(
        Submit.faro("guest-rdd", VERSION),
        Submit.reference(VERSION),
        List.of("groupByKey", "smallOutputs"),
        Duration.ofMinutes(12));
  }

  @Test
  void aTpcdsQueryTravelsByReadAndWrite() throws Exception {
    List<String> query = List.of("q42");
    Path tables = Workspace.cache().resolve("tpcds");
    String generate =
        "bench tpcds --scale 0.01 --queries q42 --setups stock-local --warm-ups 0 --runs 1";
    Command.run("guest-tables", Command.tool(generate.split(" ", -1)), Duration.ofMinutes(10))
        .succeeded();
    String data = tables.resolve("scale-0.01").toString();
    UnaryOperator<Submit> shuffling =
        submit ->
            submit
                .with(Jobs.DATA_KEY, data)
                .with("spark.sql.autoBroadcastJoinThreshold", "-1")
                .with("spark.sql.adaptive.enabled", "false")
                .with("spark.sql.shuffle.partitions", "4");
    Map<String, Run> stock =
        Submit.results(shuffling.apply(Submit.stock("stock-tpcds", VERSION)).run(query));
    assertThat(stock.get("q42").answer()).doesNotStartWith("0 rows");
    overVerbs(
        shuffling.apply(Submit.faro("guest-tpcds", VERSION)), stock, query, Duration.ofMinutes(30));
  }

  @Test
  void moeRanksExchangeByWrite() throws Exception {
    Map<String, String> settings =
        Map.of(
            "spark.shuffle.manager",
            FaroClasses.MANAGER,
            "spark.faro.pinned.max",
            "32m",
            "spark.faro.transports",
            "verbs",
            "spark.faro.moe.timeout",
            "300s",
            "spark.network.timeout",
            "600s",
            "spark.executor.heartbeatInterval",
            "120s");
    Command run =
        countingPackets("moe", MoeIT.command(VERSION, settings, "40"), Duration.ofMinutes(12));
    Matcher sent =
        Pattern.compile(
                "@rank 0 attempt 0 cpu \\[direct, verbs] sent ([1-9]\\d*), pinned in the runtime [1-9]")
            .matcher(run.succeeded().output());
    assertThat(sent.find()).isTrue();
    assertPacketsCarried(run, Long.parseLong(sent.group(1)));
  }

  private static Command countingPackets(String name, List<String> command, Duration limit)
      throws Exception {
    return Guest.ONE.countingPackets(
        name,
        Stream.concat(Stream.of("env", "SPARK_LOCAL_IP=127.0.0.1"), command.stream()).toList(),
        limit);
  }

  private static void assertPacketsCarried(Command run, long bytes) {
    assertThat(Guest.packets(run).get(0)).isGreaterThan(bytes / Guest.LARGEST_PACKET_BYTES);
  }

  private static void overVerbs(
      Submit submit, Map<String, Run> stock, List<String> jobs, Duration limit) throws Exception {
    submit
        .with("spark.faro.transports", "verbs")
        .with("spark.faro.mode", "required")
        .with("spark.local.dir", "/mnt/disk")
        .with("spark.network.timeout", "600s")
        .with("spark.executor.heartbeatInterval", "120s");
    Command run = countingPackets(jobs.get(0), submit.command(jobs), limit);
    StockComparison faro = StockComparison.of(stock, run, jobs);
    faro.usedOnly("mapped", "read", "write");
    assertPacketsCarried(run, faro.total("read.bytes") + faro.total("write.bytes"));
  }
}
