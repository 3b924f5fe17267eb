package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real verbs between two emulated hosts, each with its own kernel and two devices. */
@Tag("guest")
class TwoGuestsIT {
  private static final String CONTRACT = "io.faro.transport.verbs.VerbsContract";
  private static final Duration LIMIT = Duration.ofMinutes(30);
  private static final List<String> AS_GUEST_1 = List.of("env", "SPARK_LOCAL_HOSTNAME=guest1");

  private static List<String> contract(int connectRounds, String... more) {
    return Guest.suite(
        Guest.FEW_JARS,
        List.of("-Dfaro.connectRounds=" + connectRounds),
        Stream.concat(Stream.of(CONTRACT), Stream.of(more)).toArray(String[]::new));
  }

  @Test
  void theTransportKeepsItsContractAndMoeRanksExchangeRows() throws Exception {
    Command run =
        Guest.TWO.countingPackets("contract", contract(1, "io.faro.moe.TwoHostRanks"), LIMIT);
    Guest.assertAllPassed(run);
    assertThat(Guest.packets(run)).hasSize(2).allMatch(packets -> packets > 1000);
  }

  @ParameterizedTest
  @CsvSource({"rxe,6,20", "siw,4,2"})
  @Tag("slow")
  void theContractHoldsWithIpv6AloneAndOnIwarp(String provider, int version, int connectRounds)
      throws Exception {
    Guest.assertAllPassed(
        Guest.TWO
            .with("GUEST_PROVIDER=" + provider)
            .with("GUEST_IP=" + version)
            .run("contract-" + provider, contract(connectRounds), LIMIT));
  }

  @Test
  @Tag("slow")
  void theTransportSurvivesPoorLinksAndNoticesADeadHost() throws Exception {
    Guest.assertAllPassed(
        Guest.TWO.run(
            "fabric",
            Guest.suite(Guest.FEW_JARS, List.of(), "io.faro.transport.TwoHostFaults"),
            LIMIT));
  }

  @Test
  @Tag("slow")
  void aSqlJobRunsInRequiredModeOnHostsWithIpv6Alone() throws Exception {
    List<String> jobs = List.of("sqlRepartition");
    Map<String, Run> stock =
        Submit.results(Submit.stock("stock-for-guests", SparkHome.NEWEST).run(jobs));
    Submit submit =
        Submit.faro("two-guests", SparkHome.NEWEST)
            .with("spark.faro.mode", "required")
            .with("spark.local.dir", "/mnt/disk")
            .through(AS_GUEST_1.toArray(String[]::new));
    Guest.oneExecutorInEach().forEach(submit::with);
    Command run = Guest.TWO.with("GUEST_IP=6").countingPackets("sql", submit.command(jobs), LIMIT);
    StockComparison faro = StockComparison.of(stock, run, jobs);
    long remoteBytes = faro.total("read.bytes") + faro.total("write.bytes");
    assertThat(faro.total("tcp.blocks")).isZero();
    assertThat(remoteBytes).isPositive().isEqualTo(faro.total("rdma.bytes"));
    List<Long> packets = Guest.packets(run);
    assertThat(packets).hasSize(2).allMatch(count -> count > 0);
    assertThat(packets.get(0) + packets.get(1))
        .isGreaterThan(remoteBytes / Guest.LARGEST_PACKET_BYTES);
  }

  @Test
  @Tag("slow")
  void thePluginCarriesAnotherManagersBlocks() throws Exception {
    List<String> jobs = List.of("groupByKey");
    Submit submit =
        Submit.faro("plugin-in-guests", SparkHome.NEWEST)
            .with("spark.shuffle.manager=sort spark.plugins=io.faro.spark.FaroPlugin")
            .with("spark.faro.mode=required spark.local.dir=/mnt/disk")
            .through(AS_GUEST_1.toArray(String[]::new));
    Guest.oneExecutorInEach().forEach(submit::with);
    Command run = Guest.TWO.countingPackets("plugin", submit.command(jobs), LIMIT);
    StockComparison faro = StockComparison.of(Submit.reference(SparkHome.NEWEST), run, jobs);
    assertThat(faro.total("rdma.bytes")).isPositive().isEqualTo(faro.total(Run.REMOTE_BYTES));
    assertThat(faro.total("tcp.blocks") + faro.total("writer.outputs")).isZero();
    assertThat(Guest.packets(run).stream().mapToLong(count -> count).sum())
        .isGreaterThan(faro.total("rdma.bytes") / Guest.LARGEST_PACKET_BYTES);
  }

  @Test
  @Tag("slow")
  void theClusterCheckCrossesTheLinkAndShowsItsLosses() throws Exception {
    Map<String, String> settings = Submit.twoExecutors(1);
    settings.putAll(Guest.oneExecutorInEach());
    List<String> words =
        new ArrayList<>(
            List.of(
                "sh",
                "-c",
                "for link in rdma0 rdma1; do tc qdisc add dev $link root netem loss 1%; done; exec \"$@\"",
                "lossy"));
    words.addAll(AS_GUEST_1);
    words.addAll(
        SparkHome.ofVersion(SparkHome.NEWEST)
            .submit(settings, Workspace.faroJar(), "io.faro.cli.Main"));
    words.add("check");
    Command run = Guest.TWO.countingPackets("check", words, LIMIT);
    assertThat(run.output())
        .containsPattern("1 on guest2 +verbs [\\d.]+ GB/s")
        .containsPattern("Cards of guest[12]: rxe\\d/1 \\w+ \\+[1-9]")
        .contains("All to all, under load: 2 pairs", "Time-outs: 0.", "Executors: 2. Hosts: 2.");
    assertThat(Guest.packets(run)).hasSize(2).allMatch(packets -> packets > 100);
  }

  @Test
  @Tag("slow")
  void theBenchmarkComparesWithPerftestAndTcpBetweenHosts() throws Exception {
    List<String> words =
        Command.tool(
            "bench",
            "transport",
            "--transports",
            "verbs",
            "--runs",
            "1",
            "--peer",
            "on-peer sh -c",
            "--json",
            "/run/transport.json");
    words.add(1, "-XX:TieredStopAtLevel=1");
    Command run = Guest.TWO.countingPackets("bench", words, LIMIT);
    assertThat(run.output())
        .containsPattern("4096 +verbs READ .* \\d+% +\\d+%")
        .containsPattern("4096 +ib_write_bw")
        .containsPattern("4096 +TCP");
    assertThat(Guest.packets(run)).hasSize(2).allMatch(packets -> packets > 1000);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  @Tag("slow")
  void aPacketCaptureShowsRowsOnlyWithoutSealsAndCopiesCrossTheLink(boolean sealed)
      throws Exception {
    String capture =
        "tcpdump -Z root -U -B 65536 -i any -w /mnt/disk/packets udp port 4791 & \"$@\" && kill $! && wait"
            + " && echo @captured $(stat -c %s /mnt/disk/packets) $(grep -ac '"
            + ReplicaScenarios.MARK
            + "' /mnt/disk/packets)";
    Submit submit =
        Submit.faro("captured-" + sealed, SparkHome.NEWEST)
            .with("spark.shuffle.compress=false spark.local.dir=/mnt/disk spark.faro.timeout=120s")
            .with(sealed ? "spark.faro.replicas=1" : "spark.faro.seal=off")
            .through("bash", "-c", capture, "capture")
            .through(AS_GUEST_1.toArray(String[]::new));
    Guest.oneExecutorInEach().forEach(submit::with);
    Command run =
        Guest.TWO.countingPackets(
            "captured-" + sealed, submit.command(List.of("markedRows")), LIMIT);

    StockComparison faro = StockComparison.ofScenes(run, "markedRows");
    MatchResult captured =
        Pattern.compile("@captured (\\d+) (\\d+)")
            .matcher(run.output())
            .results()
            .findFirst()
            .orElseThrow();
    assertThat(faro.total("rdma.bytes")).isPositive().isLessThan(Long.parseLong(captured.group(1)));
    assertThat(faro.total("tcp.blocks") + faro.total("replica.tcpBytes")).isZero();
    assertThat(faro.total("sealed.bytes")).isEqualTo(sealed ? faro.total("rdma.bytes") : 0);
    assertThat(faro.total("replica.bytes") > 0).isEqualTo(sealed);
    assertThat(captured.group(2).equals("0")).as("no row is readable").isEqualTo(sealed);
  }
}
