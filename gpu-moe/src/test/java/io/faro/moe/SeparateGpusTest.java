package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.moe.backend.Backend;
import io.faro.moe.cpu.CpuBackend;
import io.faro.transport.Deadline;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Threads that pass for processes with a GPU each, on a driver that can misbehave. */
class SeparateGpusTest extends ThreadRanks {
  private static final MoeOptions IMPATIENT =
      MoeOptions.DEFAULTS.withTimeout(Duration.ofSeconds(1));
  private static final int FIELDS_OF_RANK_INFO = 8;
  private static final int PROCESS_FIELD = 3;

  private final AtomicInteger devices = new AtomicInteger();
  private final Set<Long> allocated = ConcurrentHashMap.newKeySet();
  private final Map<Long, Integer> mappings = new ConcurrentHashMap<>();
  private final Set<String> misuses = ConcurrentHashMap.newKeySet();
  private volatile String fault = "none";
  private volatile boolean oneGpu;
  private volatile boolean stuck;

  @Override
  Device device() {
    return new Device("cpu", this::openGpu);
  }

  private Backend openGpu() {
    CpuBackend cpu = new CpuBackend();
    int number = devices.getAndIncrement();
    return (Backend)
        Proxy.newProxyInstance(
            Backend.class.getClassLoader(),
            new Class<?>[] {Backend.class},
            (proxy, method, arguments) -> {
              String call = method.getName();
              if (stuck && List.of("free", "unpin", "detach", "close").contains(call)) {
                misuses.add(call + " would block behind the kernel");
              }
              if (number == 0 && fault.equals(call)) {
                if (call.equals("copyByKernel")) {
                  return null;
                }
                throw new IllegalStateException("CUDA failed");
              }
              try {
                return switch (call) {
                  case "isGpu", "canReach" -> true;
                  case "identity" -> oneGpu ? "gpu" : "gpu" + number;
                  case "isIdle" -> !stuck;
                  case "export" -> arguments[0].toString();
                  case "attach" -> {
                    mappings.merge(Long.valueOf((String) arguments[0]), 1, Integer::sum);
                    yield Long.valueOf((String) arguments[0]);
                  }
                  case "detach" -> mappings.merge((Long) arguments[0], -1, Integer::sum);
                  case "allocate" -> {
                    long address = cpu.allocate((Long) arguments[0]);
                    allocated.add(address);
                    yield address;
                  }
                  case "free" -> {
                    if (mappings.getOrDefault((Long) arguments[0], 0) > 0) {
                      yield misuses.add("freed under a peer");
                    }
                    allocated.remove((Long) arguments[0]);
                    yield method.invoke(cpu, arguments);
                  }
                  default -> method.invoke(cpu, arguments);
                };
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }

  @Override
  Rendezvous adapt(Rendezvous plain) {
    return new Rendezvous() {
      @Override
      public int rank() {
        return plain.rank();
      }

      @Override
      public List<String> allGather(String text) throws IOException {
        String[] fields = text.split("\0", -1);
        if (fields.length == 1 + FIELDS_OF_RANK_INFO) {
          fields[1 + PROCESS_FIELD] = "process" + rank();
        }
        return plain.allGather(String.join("\0", fields));
      }
    };
  }

  @AfterEach
  void nothingWasFreedTooSoon() {
    assertThat(misuses).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"none,6,0", "copyByKernel,2,4", "attach,2,4", "export,2,4"})
  void onlyThePairsThatFailTheTestUseTheTransport(String fault, int ipc, int shm) {
    this.fault = fault;
    Map<String, Integer> paths = new ConcurrentHashMap<>(Map.of("ipc", 0, "shm", 0));
    assertThat(
            outcomes(
                rank -> small(3),
                MoeOptions.DEFAULTS,
                (context, stream) -> {
                  context.paths().forEach(path -> paths.merge(path, 1, Integer::sum));
                  assertThat(context.ranksOnThisGpu()).isEmpty();
                  Round.run(context, Workload.random(context.config(), 1, 9, 9, 9), false, stream);
                }))
        .containsOnlyNulls();
    assertThat(paths).isEqualTo(Map.of("direct", 3, "ipc", ipc, "shm", shm));
    assertThat(allocated).isEmpty();
  }

  @Test
  void ranksOnOneGpuAreNamedWhenMemoryRunsOut() {
    oneGpu = true;
    assertThat(
            outcomes(
                    rank -> small(2),
                    MoeOptions.DEFAULTS,
                    (context, stream) -> context.allocate(1L << 50))
                .get(0))
        .hasMessageEndingWith("The ranks [1] are on the same GPU");
  }

  @Test
  void afterAFailedRoundCloseReturnsAndMemoryStaysUntilTheLatePeerLetsGo() throws Exception {
    CountDownLatch closed = new CountDownLatch(1);
    List<Throwable> outcomes =
        outcomes(
            rank -> small(2),
            IMPATIENT,
            (context, stream) -> {
              Round round = new Round(context, Workload.random(context.config(), 1, 5, 5), stream);
              round.dispatch();
              if (context.rank() == 1) {
                closed.await();
                round.finish(false);
                context.anyRank(true);
              } else {
                assertThatThrownBy(() -> round.finish(false))
                    .hasMessageContaining("did not answer");
                context.close();
                closed.countDown();
              }
            });
    assertThat(outcomes.get(0)).isNull();
    assertThat(outcomes.get(1)).hasMessageContaining("Rank 0 has failed or left");
    while (!allocated.isEmpty() && misuses.isEmpty()) {
      Thread.sleep(10);
    }
  }

  @Test
  void aKernelThatNeverEndsFreesNothingAndEveryCloseReturns() throws IOException {
    MoeModel model = MoeModel.open(Fixture.of("olmoe").folder(), Fixture.LAYER);
    try (MoeContext context =
            MoeContext.open(
                model.config(1, 8, ElementType.FP32),
                device(),
                Rendezvous.inProcess(1).get(0),
                IMPATIENT);
        MoeLayer layer = model.load(context);
        HostBuffer host = context.allocateHost(8);
        DeviceBuffer buffer = context.allocate(layer.weightBytes())) {
      DeviceStream stream = context.newStream();
      host.upload(buffer, 8, stream);
      stuck = true;
      assertThatThrownBy(stream::synchronize).hasMessageContaining("did not finish its stream");
    } catch (IOException fromClosingTheLayer) {
      assertThat(fromClosingTheLayer).hasMessageContaining("did not finish");
    }
    assertThat(allocated).isNotEmpty();
  }

  @Test
  void aRankMayLoadForLongerThanTheTimeOut() throws IOException {
    MoeModel model = MoeModel.open(Fixture.of("olmoe").folder(), Fixture.LAYER);
    assertThat(
            outcomes(
                rank -> model.config(3, 8, ElementType.FP32),
                MoeOptions.DEFAULTS.withTimeout(Duration.ofSeconds(2)),
                (context, stream) -> {
                  Experts.Factory slow =
                      own -> {
                        for (Deadline end = Deadline.afterMs(own.rank() == 1 ? 5000 : 0);
                            !end.hasPassed(); ) {
                          LockSupport.parkNanos(10_000_000);
                        }
                        return (batch, on) -> {};
                      };
                  model.load(context, slow).close();
                  assertThat(context.anyRank(context.rank() == 1)).isTrue();
                }))
        .containsOnlyNulls();
  }
}
