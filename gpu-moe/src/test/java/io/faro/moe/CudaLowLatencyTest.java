package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CudaLowLatencyTest extends LowLatencyContract {
  private static final int HIDDEN = 32;
  private static final int TOKENS = 20;
  private static final int ROUNDS = 300;

  @BeforeAll
  static void needsAGpu() {
    Gpu.assumePresent();
  }

  @Override
  Device device() {
    return Device.cuda(0);
  }

  /** Two ranks are on the transport path. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void cublasExpertsRunWhileTheKernelIsResident(int ranks) throws IOException {
    Fixture fixture = Fixture.of("olmoe");
    MoeModel model = MoeModel.open(fixture.folder(), Fixture.LAYER);
    run(
        model.config(ranks, TOKENS, ElementType.FP32),
        ranks > 1,
        (context, stream) -> {
          int first = context.rank() * TOKENS * HIDDEN;
          float[] expected =
              Arrays.copyOfRange(fixture.expected("output"), first, first + TOKENS * HIDDEN);
          DeviceBuffer tokens = context.allocate(4 * TOKENS * HIDDEN);
          DeviceBuffer output = context.allocate(tokens.sizeBytes());
          DeviceBuffer ids = context.allocate(4L * TOKENS * context.config().topK());
          DeviceBuffer weights = context.allocate(ids.sizeBytes());
          tokens.write(
              ElementType.FP32.encode(
                  Arrays.copyOfRange(fixture.expected("input"), first, first + TOKENS * HIDDEN)),
              stream);
          int stayed = 0;
          try (MoeLayer layer = model.load(context)) {
            for (int round = 0; round < ROUNDS; round++) {
              output.fill((byte) -1, stream);
              layer.route(tokens, ids, weights, TOKENS, stream);
              Dispatched batch = context.dispatch(tokens, ids, weights, TOKENS, stream);
              assertThat(batch.isLowLatency()).isTrue();
              long launches = context.ringCounters().get("launches");
              layer.runExperts(batch, stream);
              context.combine(batch, output, stream);
              // One launch served both halves, and the experts ran between them.
              stayed += context.ringCounters().get("launches") == launches ? 1 : 0;
              assertThat(ElementType.FP32.decode(output.read(stream)))
                  .containsExactly(expected, within(2e-5f));
            }
          }
          assertThat(stayed).isGreaterThan(ROUNDS / 2);
          assertThat(context.transportBytes() > 0).isEqualTo(ranks > 1);
        });
  }
}
