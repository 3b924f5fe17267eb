package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import io.faro.transport.Guests;
import io.faro.transport.TransportKind;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Devices, ports and addresses that change under running executors. The integration tests run this
 * in a guest with two Soft-RoCE devices.
 */
@Timeout(300)
class VerbsRecovery {
  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final List<String> ADDRESSES = List.of("192.0.2.1", "203.0.113.1");

  @TempDir Path folder;
  private TestCluster cluster;
  private Member owner;
  private Member reader;
  private List<Output> outputs;

  private void start() throws IOException {
    cluster =
        new TestCluster(
            folder,
            TransportKind.VERBS,
            "transports=verbs",
            "timeout=20s",
            "coolOff=1s",
            "pinned.max=8m");
    owner = cluster.joinUnscripted();
    reader = cluster.joinUnscripted();
    outputs = List.of(owner.write(0, 50_000), owner.write(0, 500));
  }

  @AfterEach
  void stop() {
    cluster.close();
  }

  private void awaitListening(String... addresses) {
    await()
        .atMost(PATIENCE)
        .untilAsserted(
            () -> {
              for (Member member : List.of(owner, reader)) {
                assertThat(
                        member.info().address().byTransport().get("verbs").replaceAll(":\\d+", ""))
                    .isEqualTo(String.join(",", addresses));
              }
            });
  }

  private static long packetsOf(int device) throws IOException {
    return Guests.counters("rxe" + device, "rcvd_pkts").get(0);
  }

  /** Each reading must succeed at once, since a card is left. */
  private void assertTravelsBy(int device) throws IOException {
    long before = packetsOf(device);
    assertThat(reader.readAll(outputs, 0).counters()).containsEntry("write.bytes", 500L);
    assertThat(packetsOf(device) - before).isGreaterThan(50_000 / 4096);
  }

  private void awaitTravelBy(int device) throws IOException {
    await().atMost(PATIENCE).until(() -> reader.read(outputs, 0).leftToTcp() == 0);
    assertTravelsBy(device);
  }

  private static void remove(int device) throws IOException {
    Guests.run("timeout 60 rdma link delete rxe" + device);
  }

  private static void add(int device) throws IOException {
    Guests.run("rdma link add rxe%d type rxe netdev rdma%d".formatted(device, device));
  }

  @Test
  void eachDeviceTakesOverWhenTheOtherIsRemovedAndServesAgainWhenItIsAdded() throws IOException {
    start();
    reader.readAll(outputs, 0);
    for (int device : new int[] {0, 1, 0}) {
      remove(device);
      assertTravelsBy(1 - device);
      add(device);
      awaitListening(ADDRESSES.get(0), ADDRESSES.get(1));
    }
  }

  @Test
  void withoutAnyDeviceBlocksGoToTcpUntilOneIsAdded() throws IOException {
    start();
    reader.readAll(outputs, 0);
    remove(0);
    remove(1);
    assertThat(reader.read(outputs, 0).leftToTcp()).isEqualTo(2);
    add(1);
    awaitTravelBy(1);
    add(0);
  }

  @Test
  void anOwnerIsFoundAtItsNewAddress() throws IOException {
    Guests.run("ip address flush dev rdma1");
    try {
      start();
      assertTravelsBy(0);
      Guests.run("ip address flush dev rdma0 && ip address add 192.0.2.77/24 dev rdma0");
      awaitListening("192.0.2.77");
      awaitTravelBy(0);
    } finally {
      Guests.run(
          "ip address flush dev rdma0 && ip address add %s/24 dev rdma0 && ip address add %s/24 dev rdma1"
              .formatted(ADDRESSES.get(0), ADDRESSES.get(1)));
    }
  }

  @Test
  void aPortThatWasDownAtTheStartComesIntoUse() throws IOException {
    Guests.run("ip link set rdma0 carrier off && ip link set rdma1 carrier off");
    try {
      await().atMost(PATIENCE).until(() -> !Guests.run("rdma link").contains("ACTIVE"));
      start();
      assertThat(reader.read(outputs, 0).counter("fallback.noTransport")).isEqualTo(2);
      Guests.run("ip link set rdma1 carrier on");
      awaitTravelBy(1);
    } finally {
      Guests.run("ip link set rdma0 carrier on && ip link set rdma1 carrier on");
    }
  }
}
