package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.TestCluster.Result;
import io.faro.transport.Budget;
import io.faro.transport.Deadline;
import io.faro.transport.FaultyTransport.Fault;
import io.faro.transport.FaultyTransport.Step;
import io.faro.transport.Transport;
import io.faro.transport.TransportKind;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Faults that only an RDMA device shows. The integration tests run this in the Soft-RoCE guest, as
 * root without the IPC_LOCK capability, and with {@code failing_verbs.c} preloaded.
 */
@Timeout(300)
class VerbsFaults {
  private static final Path FAULT_FILE = Path.of("/run/faro-fault");
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  @TempDir Path folder;
  private final StringWriter log = new StringWriter();
  private final WriterAppender appender =
      WriterAppender.newBuilder().setName("faults").setTarget(log).build();

  @BeforeEach
  void listen() {
    org.apache.logging.log4j.core.config.Configurator.setRootLevel(
        org.apache.logging.log4j.Level.WARN);
    appender.start();
    ((Logger) LogManager.getRootLogger()).addAppender(appender);
  }

  @AfterEach
  void restore() throws Exception {
    ((Logger) LogManager.getRootLogger()).removeAppender(appender);
    Files.deleteIfExists(FAULT_FILE);
    limitMemlock("unlimited");
    setPort(true);
  }

  /**
   * The address goes too, since Soft-RoCE's loopback ignores the carrier. It never recovers from
   * "ip link set down".
   */
  private static void setPort(boolean up) throws Exception {
    run("ip", "link", "set", "rdma0", "carrier", up ? "on" : "off");
    run(
        "ip",
        "address",
        up ? "replace" : "delete",
        System.getenv("RDMA_IP") + "/24",
        "dev",
        "rdma0");
  }

  private static String run(String... words) throws Exception {
    Process process = new ProcessBuilder(words).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }

  private static void limitMemlock(String bytes) throws Exception {
    run(
        "prlimit",
        "--pid",
        Long.toString(ProcessHandle.current().pid()),
        "--memlock=" + bytes + ":");
  }

  private TestCluster cluster(String... settings) {
    return new TestCluster(
        folder,
        TransportKind.VERBS,
        Stream.concat(Stream.of("transports=verbs", "timeout=60s"), Stream.of(settings))
            .toArray(String[]::new));
  }

  private List<String> warnings(String part) {
    return log.toString().lines().filter(line -> line.contains(part)).toList();
  }

  @Test
  void aMemlockLimitOf64KibMeansTcpOrARefusal() throws Exception {
    limitMemlock("65536");
    try (TestCluster cluster = cluster()) {
      assertThat(cluster.joinUnscripted().info().address().byTransport()).isEmpty();
      assertThat(warnings("memlock")).singleElement().asString().contains("64 KiB", "ulimit -l");
      Member reader = cluster.joinUnscripted();
      assertThat(
              reader
                  .read(cluster.joinUnscripted().writeMany(0, 3, 50_000), 0)
                  .counter("fallback.noTransport"))
          .isEqualTo(3);
    }
    folder = Files.createDirectory(folder.resolve("required"));
    try (TestCluster cluster = cluster("mode=required")) {
      assertThatThrownBy(cluster::joinUnscripted)
          .hasMessageContainingAll("required", "64 KiB", "ulimit -l");
    }
  }

  /** Both executors share this process's limit, so each has less than it thinks. */
  @Test
  void aMemlockLimitOf8MibCarriesFarMoreThanThat() throws Exception {
    limitMemlock("8388608");
    try (TestCluster cluster = cluster()) {
      Member owner = cluster.joinUnscripted();
      Member reader = cluster.joinUnscripted();
      Result result = reader.readAll(owner.writeMany(0, 40, 1 << 20), 0);
      assertThat(result.counter("read.blocks")).isPositive();
      assertThat(result.counter("write.blocks")).isPositive();
      assertThat(warnings("memlock"))
          .hasSize(2)
          .allMatch(line -> line.contains("8192 KiB") && line.contains("ulimit -l"));
    }
  }

  @Test
  void executorsShareAHostAndThoseWithoutAnAddressUseTcpUntilTheyHaveOne() throws Exception {
    try (TestCluster cluster = cluster()) {
      run("ip", "address", "flush", "dev", "rdma0");
      List<Output> outputs = new ArrayList<>(List.of(cluster.joinUnscripted().write(0, 5000)));
      assertThat(warnings("No IP address is on an active RDMA device")).hasSize(1);
      Member reader = cluster.joinUnscripted();
      assertThat(reader.read(outputs, 0).counter("fallback.noTransport")).isOne();
      setPort(true);
      for (int i = 0; i < 3; i++) {
        outputs.add(cluster.joinUnscripted().write(0, 5000));
      }
      await().atMost(PATIENCE).until(() -> reader.read(outputs, 0).counter("read.blocks") == 4);
    }
  }

  @Test
  void aPortThatGoesDownMeansTcpUntilItIsBack() throws Exception {
    try (TestCluster cluster = cluster("timeout=5s", "coolOff=1s")) {
      Member reader = cluster.joinUnscripted();
      List<Output> outputs = cluster.joinUnscripted().writeMany(0, 2, 50_000);
      await().atMost(PATIENCE).until(() -> reader.read(outputs, 0).counter("read.blocks") == 2);
      setPort(false);
      await().atMost(PATIENCE).until(() -> reader.read(outputs, 0).leftToTcp() == 2);
      setPort(true);
      await().atMost(PATIENCE).until(() -> reader.read(outputs, 0).counter("read.blocks") == 2);
      reader.readAll(outputs, 0);
    }
  }

  @Test
  void aLostCompletionOrABrokenConnectionCostsARetry() throws Exception {
    try (TestCluster cluster = cluster("timeout=10s")) {
      Member reader = cluster.join();
      List<Output> outputs = cluster.join().writeMany(0, 2, 50_000);
      for (Fault fault : List.of(Fault.FAIL, Fault.LOSE)) {
        reader.script.next(Step.READ, fault);
        assertThat(reader.readAll(outputs, 0).counter("remote.retries")).isPositive();
      }
    }
  }

  @Test
  void anEncryptedNetworkGetsSealedRdmaThatRefusesAChangedByte() throws Exception {
    try (TestCluster cluster = cluster("spark.network.crypto.enabled=true")) {
      Member reader = cluster.join();
      Member owner = cluster.join();
      reader.script.next(Step.READ, Fault.FLIP);
      Result read = reader.readAll(owner.writeMany(0, 2, 50_000), 0);
      // Outputs this small travel by WRITE. In both cases the changed byte belongs to a seal.
      owner.script.next(Step.WRITE, Fault.FLIP);
      Result written = reader.readAll(owner.writeMany(1, 2, 500), 0);
      assertThat(List.of(read, written)).allMatch(result -> result.counter("remote.retries") == 1);
      assertThat(read.counter("sealed.bytes") + written.counter("sealed.bytes")).isEqualTo(101_000);
    }
  }

  @Test
  void eachCallOfConnectionSetUpFailsOnceAndLeavesNothingInTheKernel() throws Exception {
    Budget budget = new Budget(4 << 20, 64, 8);
    try (Transport client = TransportKind.VERBS.open("test", budget, (connection, message) -> {});
        Transport server = TransportKind.VERBS.open("test", budget, (connection, message) -> {})) {
      String baseline = run("rdma", "resource", "show");
      Set<String> failed = new TreeSet<>();
      // The search for new ports makes some of these calls too, so one sweep can miss a call.
      for (int before = 0, sweeps = 0; sweeps == 0 || (failed.size() < 8 && sweeps < 4); before++) {
        Files.writeString(FAULT_FILE, Integer.toString(before));
        Throwable failure =
            catchThrowable(
                () -> client.connect(server.address(), Deadline.afterMs(20_000)).get().close());
        String call = Files.readString(FAULT_FILE).trim();
        Files.delete(FAULT_FILE);
        if (!call.startsWith("!")) {
          assertThat(failure).isNull();
          before = -1;
          sweeps++;
          continue;
        }
        failed.add(call.substring(1));
        // Another try may have mended it.
        if (failure != null) {
          assertThat(failure).as(call).hasCauseInstanceOf(IOException.class);
        }
        client.connect(server.address(), Deadline.afterMs(60_000)).get().close();
        await()
            .atMost(PATIENCE)
            .untilAsserted(
                () -> assertThat(run("rdma", "resource", "show")).as(call).isEqualTo(baseline));
        await().atMost(PATIENCE).until(() -> budget.regions() == 0 && budget.connections() == 0);
      }
      assertThat(failed).hasSize(8);
    }
  }
}
