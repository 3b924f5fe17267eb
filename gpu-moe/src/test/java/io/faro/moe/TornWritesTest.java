package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.moe.exchange.group.TransportSource;
import io.faro.moe.ring.FakeGpu;
import io.faro.transport.Budget;
import io.faro.transport.Receiver;
import io.faro.transport.TearingTransport;
import io.faro.transport.Transport;
import io.faro.transport.TransportKind;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ranks whose WRITEs land in pieces and in any order, as under adaptive routing. */
class TornWritesTest extends ThreadRanks {
  private final AtomicLong pieces = new AtomicLong();
  private boolean resident;
  private TransportKind kind;

  @Override
  Device device() {
    return resident ? new Device("cpu", new FakeGpu()::open) : Device.cpu();
  }

  @Override
  MoeOptions options() {
    return MoeOptions.DEFAULTS.withLowLatency(resident ? LowLatency.ON : LowLatency.OFF);
  }

  @Override
  Rendezvous adapt(Rendezvous plain) {
    return new OverTearingTransport(plain, pieces, kind);
  }

  @ParameterizedTest
  @CsvSource({"false, SHM", "true, SHM", "false, SEALED_SHM", "true, SEALED_SHM"})
  void everyRoundIsExact(boolean withResidentKernel, TransportKind transport) {
    kind = transport;
    resident = withResidentKernel;
    run(
        small(3),
        true,
        (context, stream) -> {
          for (int round = 0; round < 40; round++) {
            Round.run(
                context, Workload.random(context.config(), round, round % 17, 1, 13), true, stream);
          }
          assertThat(context.ringCounters().isEmpty()).isNotEqualTo(resident);
        });
    assertThat(pieces).hasValueGreaterThan(1000);
  }

  private record OverTearingTransport(Rendezvous plain, AtomicLong pieces, TransportKind kind)
      implements Rendezvous, TransportSource, TransportSource.Shared {
    @Override
    public int rank() {
      return plain.rank();
    }

    @Override
    public List<String> allGather(String text) throws IOException {
      return plain.allGather(text);
    }

    @Override
    public Optional<Shared> shared() {
      return Optional.of(this);
    }

    @Override
    public long maxPinnedBytes() {
      return 64 << 20;
    }

    @Override
    public List<Transport> open(Receiver receiver) {
      try {
        return List.of(
            new TearingTransport(
                pieces,
                receiver,
                inner -> kind.open("torn", new Budget(maxPinnedBytes(), 256, 16), inner)));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
