package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.moe.ring.Consumer;
import io.faro.moe.ring.FakeGpu;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class FakeGpuLowLatencyTest extends LowLatencyContract {
  private final FakeGpu standIn = new FakeGpu();

  @Override
  Device device() {
    return new Device("cpu", standIn::open);
  }

  @Test
  void theCpuRefusesIt() {
    assertThatThrownBy(
            () ->
                MoeContext.open(small(1), Device.cpu(), Rendezvous.inProcess(1).get(0), options()))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("Low latency is on, but it needs a GPU");
  }

  @Test
  void byDefaultAnotherProcessOnTheGpuRulesItOut() throws IOException {
    standIn.usedElsewhere = true;
    try (MoeContext context = MoeContext.open(small(1), device())) {
      round(context, Workload.random(small(1), 1, 5), context.newStream(), false);
    }
  }

  @Test
  void byDefaultALoneRankDoesNotWaitForItsStream() throws IOException {
    try (MoeContext context = MoeContext.open(small(1), device())) {
      Round round = new Round(context, Workload.random(small(1), 1, 5), context.newStream());
      standIn.streamsAreBusy = true;
      round.dispatch();
      standIn.streamsAreBusy = false;
      assertThat(round.dispatched.isLowLatency()).isFalse();
      long before = answered(context);
      round.finish(false);
      assertThat(answered(context)).isEqualTo(before + 1);
    }
  }

  @Test
  void aRefusedKernelIsAnErrorOnlyIfItWasAskedFor() throws IOException {
    standIn.refusesResident = true;
    try (MoeContext context = MoeContext.open(small(1), device())) {
      round(context, Workload.random(small(1), 1, 5), context.newStream(), false);
    }
    assertThatThrownBy(
            () -> MoeContext.open(small(1), device(), Rendezvous.inProcess(1).get(0), options()))
        .hasMessage("out of memory");
    assertThat(standIn.users).hasValue(0);
  }

  @Test
  void aKernelThatSticksWhileOpeningLeavesItsDeviceOpen() {
    MoeOptions impatient = options().withTimeout(Duration.ofSeconds(1));
    standIn.trouble = Consumer.Trouble.STUCK;
    try {
      assertThatThrownBy(
              () -> MoeContext.open(small(1), device(), Rendezvous.inProcess(1).get(0), impatient))
          .isInstanceOf(IOException.class);
      assertThat(standIn.users).as("closing it would hang").hasValue(1);
    } finally {
      standIn.trouble = Consumer.Trouble.NONE;
    }
  }

  @Test
  void aStuckKernelFailsTheBatchAndTheContextStillCloses() throws IOException {
    MoeOptions impatient = options().withTimeout(Duration.ofSeconds(1));
    try (MoeContext context =
        MoeContext.open(small(1), device(), Rendezvous.inProcess(1).get(0), impatient)) {
      Round round = new Round(context, Workload.random(small(1), 1, 5), context.newStream());
      standIn.trouble = Consumer.Trouble.STUCK;
      assertThatThrownBy(round::dispatch)
          .isInstanceOf(IOException.class)
          .hasMessageContaining("heartbeat stands still");
      assertThatThrownBy(round::dispatch).hasMessageContaining("no longer usable");
    } finally {
      standIn.trouble = Consumer.Trouble.NONE;
    }
  }
}
