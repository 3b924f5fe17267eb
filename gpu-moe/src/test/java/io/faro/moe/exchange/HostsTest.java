package io.faro.moe.exchange;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.Patience;
import io.faro.moe.backend.Shape;
import io.faro.moe.cpu.CpuBackend;
import io.faro.transport.verbs.VerbsOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Ranks that claim to be on different hosts. */
class HostsTest {
  private static void open(List<String> transports, String oneHostBecause) throws IOException {
    Wiring.AllGather withAnotherHost =
        mine -> List.of(mine, mine.replaceFirst("[0-9a-f]{8}-", "elsewhere-"));
    Wiring wiring =
        new Wiring(
            0,
            withAnotherHost,
            new Patience(1000, () -> {}),
            true,
            Residency.NEVER,
            transports,
            Path.of("/dev/shm"),
            VerbsOptions.DEFAULTS,
            oneHostBecause);
    new Group(new Shape(2, 2, 1, 8, 1, 2, 1, Encoding.FP32, false), new CpuBackend(), wiring)
        .close();
  }

  @Test
  void withoutRdmaTheyAreRefused() {
    assertThatThrownBy(() -> open(List.of("shm"), ""))
        .hasMessageStartingWith("Ranks on different hosts need RDMA");
  }

  @Test
  void anEncryptedNetworkKeepsThemOnOneHost() {
    assertThatThrownBy(() -> open(List.of("shm", "verbs"), "the wire must be encrypted"))
        .hasMessageContaining("on different hosts, but the wire must be encrypted");
  }
}
