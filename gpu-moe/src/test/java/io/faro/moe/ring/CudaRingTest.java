package io.faro.moe.ring;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.moe.Gpu;
import io.faro.moe.backend.Backend;
import io.faro.moe.cuda.CudaBackend;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CudaRingTest extends RingContract {
  @BeforeAll
  static void needsAGpu() {
    Gpu.assumePresent();
  }

  @Override
  Backend openBackend() {
    return new CudaBackend(0);
  }

  /** Sixteen at once are twice what a ring between two blocks holds. */
  @ParameterizedTest
  @ValueSource(ints = {1, 8, Request.MAX_RELAYED_AT_ONCE})
  @Tag("kernels")
  void blocksPassMessagesInOrder(int atOnce) throws IOException {
    try (Ring ring = ring(8, Duration.ofMillis(50), WAIT_POLICY)) {
      long before = ring.call(twice(0)).deviceClockNanos();
      Reply reply = ring.call(request.relay(50, atOnce));
      assertThat(reply.goodLaps()).isEqualTo(50);
      assertThat(reply.hopsInLap()).isGreaterThan(1);
      assertThat(reply.elapsedNanos()).isBetween(1L, reply.deviceClockNanos() - before);
    }
  }

  @Test
  void aFaultOfTheDeviceIsAnException() throws Exception {
    Process child = child("fault");
    assertThat(child.inputReader().lines())
        .anyMatch(line -> line.contains("CUDA failed: CUDA_ERROR_ILLEGAL_ADDRESS"));
    assertThat(child.waitFor()).isOne();
  }
}
