package io.faro.moe.exchange.group;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.Shape;
import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.cpu.CpuBackend;
import io.faro.transport.registry.TransportOptions;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Ranks that claim to be on different hosts. */
class HostsTest {
  private static void open(List<String> transports) throws IOException {
    ExchangeOptions.AllGather withAnotherHost =
        mine -> List.of(mine, mine.replaceFirst("[0-9a-f]{8}-", "elsewhere-"));
    ExchangeOptions options =
        new ExchangeOptions(
            0,
            withAnotherHost,
            new WaitPolicy(1000, () -> {}),
            true,
            ResidentPolicy.NEVER,
            transports,
            TransportOptions.DEFAULTS,
            TransportSource.OWN);
    new Group(new Shape(2, 2, 1, 8, 1, 2, 1, Encoding.FP32, false), new CpuBackend(), options)
        .close();
  }

  @Test
  void withoutRdmaTheyAreRefused() {
    assertThatThrownBy(() -> open(List.of("shm")))
        .hasMessageStartingWith("Ranks on different hosts need RDMA");
  }
}
