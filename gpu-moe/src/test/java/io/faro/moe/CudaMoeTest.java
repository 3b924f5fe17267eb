package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.moe.backend.Backend;
import java.io.IOException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CudaMoeTest extends MoeContract {
  @BeforeAll
  static void needsAGpu() {
    Gpu.assumePresent();
  }

  @Override
  Device device() {
    return Device.cuda(0);
  }

  /** These are large enough for the kernel that reads and writes in phases, on up to 160 SMs. */
  @ParameterizedTest
  @CsvSource({"1,1000,5200", "1,1804,2700", "2,1804,2700"})
  @Tag("kernels")
  void largeBatchesAreExact(int ranks, int hidden, int tokens) {
    run(
        MoeConfig.of(ranks, 7, 6, hidden, tokens, ElementType.FP32),
        ranks > 1,
        (context, stream) ->
            Round.run(context, Workload.random(context.config(), 1, tokens, 7), false, stream));
  }

  @Test
  void deviceMemoryStaysWithinTheCapacitysBuffersFromBatchToBatch() throws IOException {
    MoeConfig config = MoeConfig.of(1, 256, 8, 7168, 4096, ElementType.BF16);
    try (Backend probe = device().open()) {
      long before = probe.freeBytes();
      try (MoeContext context = MoeContext.open(config, device())) {
        Round.run(context, Workload.random(config, 0, 20), false, context.wrapStream(0));
        long warm = probe.freeBytes();
        assertThat(before - warm).isLessThan((long) (1.2 * 2 * 4096 * 8 * 7168 * 2));
        for (int seed = 1; seed < 10; seed++) {
          Round.run(context, Workload.random(config, seed, 20), false, context.wrapStream(0));
        }
        assertThat(probe.freeBytes()).isEqualTo(warm);
      }
    }
  }
}
