package io.faro.tools.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.tools.doctor.TransportProbe;
import io.faro.transport.Budget;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.shm.ShmTransport;
import io.faro.transport.verbs.KernelDevices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoadPhaseTest {
  @TempDir Path root;

  @Test
  void itReadsFromAllAtOnceAndNamesWhoFailed() throws IOException {
    Transport.Opener shm =
        receiver -> ShmTransport.open(root, new Secret("s"), new Budget(4 << 20, 64, 8), receiver);
    try (TransportProbe reader = new TransportProbe(shm);
        TransportProbe owner = new TransportProbe(shm)) {
      String otherSeed = reader.offer().substring(0, 16) + owner.offer().substring(16);
      LoadResult result =
          LoadPhase.run(
              "0",
              "h",
              List.of(
                  new LoadPhase.Owner("1", reader, owner.offer()),
                  new LoadPhase.Owner("2", reader, otherSeed)));
      assertThat(result.bytesPerSecond()).isPositive();
      assertThat(LoadResult.describe(List.of(result)))
          .contains(
              "2 pairs",
              "Time-outs: 0. Other failures: 1.",
              "such as 2: A transfer has completed with wrong bytes");
    }
  }

  @Test
  void eachHostsCountersAreShownOnce() {
    Map<String, Long> counters =
        new TreeMap<>(Map.of("mlx5_0/1 packet_seq_err", 7L, "eth1 rx_prio3_pause", 0L));
    assertThat(
            LoadResult.describe(
                List.of(
                    new LoadResult("0", "a", 2, 1e9, List.of("2: late"), 1, counters),
                    new LoadResult("1", "a", 2, 2e9, List.of(), 0, counters),
                    new LoadResult("2", "b", 2, 2e9, List.of(), 0, Map.of("x", 0L)))))
        .containsOnlyOnce("Cards of a: mlx5_0/1 packet_seq_err +7\n")
        .contains(
            "5.00 GB/s together, 1.00 GB/s for the slowest executor. Time-outs: 1.",
            "Cards of b: none of their 1 counters");
  }

  @Test
  void onlyCountersOfTroubleAreRead() throws IOException {
    Path counters = Files.createDirectories(root.resolve("mlx5_0/ports/1/hw_counters"));
    Files.writeString(counters.resolve("local_ack_timeout_err"), "12\n");
    Files.writeString(counters.resolve("rx_read_requests"), "99\n");
    Files.writeString(counters.resolve("np_cnp_sent"), "N/A (no PMA)\n");
    assertThat(new KernelDevices(root).troubleCounters())
        .isEqualTo(Map.of("mlx5_0/1 local_ack_timeout_err", 12L));
    assertThat(
            CardCounters.pausesIn(
                "eth1", "NIC statistics:\n     rx_packets: 5\n     rx_prio3_pause: 4\n"))
        .isEqualTo(Map.of("eth1 rx_prio3_pause", 4L));
  }
}
