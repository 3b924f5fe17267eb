package io.faro.moe.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.WaitPolicy;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Test;

/** The host's side, also against troubles that a kernel cannot be told to have. */
class FakeGpuRingTest extends RingContract {
  private final FakeGpu device = new FakeGpu();

  @Override
  Backend openBackend() {
    return device.open();
  }

  @Test
  void messagesDoNotCallTheDriver() throws IOException {
    try (Ring ring = ring(64)) {
      ring.call(twice(0));
      int before = device.calls.get();
      for (int sent = 0, taken = 0; taken < 10_000; ) {
        sent += sent < 10_000 && ring.offer(twice(sent)) ? 1 : 0;
        taken += ring.poll() ? 1 : 0;
      }
      assertThat(device.calls).hasValue(before);
    }
  }

  @Test
  void aTornReplyIsAwaited() throws IOException {
    device.trouble = Consumer.Trouble.TEARS;
    try (Ring ring = ring(2)) {
      exchange(ring, 300);
    }
  }

  @Test
  void aStuckKernelIsAnExceptionAndKeepsItsMemory() throws IOException {
    device.trouble = Consumer.Trouble.STUCK;
    Ring ring = ring(8, LONG, new WaitPolicy(200, () -> {}));
    try (ring) {
      assertThatThrownBy(() -> ring.call(twice(1)))
          .isInstanceOf(IOException.class)
          .hasMessageContaining("did not answer within 200 ms. Its heartbeat stands still");
      assertThat(ring.counters().answered()).isZero();
    }
    assertThat(ring.isAbandoned()).isTrue();
    device.trouble = Consumer.Trouble.NONE;
  }

  @Test
  void aKernelThatVanishesIsAnExceptionAtOnce() {
    device.trouble = Consumer.Trouble.VANISHES;
    try (Ring ring = ring(8, LONG, new WaitPolicy(LONG.toMillis(), () -> {}))) {
      assertThatThrownBy(() -> ring.call(twice(1))).hasMessageContaining("ended without a word");
    }
  }

  @Test
  void aCancelledWaitEndsAndTheRingStillCloses() {
    device.trouble = Consumer.Trouble.STUCK;
    Ring ring =
        ring(
            8,
            LONG,
            new WaitPolicy(
                LONG.toMillis(),
                () -> {
                  throw new CancellationException();
                }));
    try (ring) {
      assertThatThrownBy(() -> ring.call(twice(1))).isInstanceOf(CancellationException.class);
      device.trouble = Consumer.Trouble.NONE;
    }
    assertThat(ring.isAbandoned() || ring.isResident()).isFalse();
  }
}
