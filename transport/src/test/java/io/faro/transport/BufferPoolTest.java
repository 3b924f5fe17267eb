package io.faro.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class BufferPoolTest {
  private final Budget budget = new Budget(1 << 20, 64, 1);
  private Transport transport;
  private Transport other;

  @BeforeEach
  void open() throws IOException {
    transport = TransportKind.SHM.open("pool", budget, (connection, message) -> {});
    other = TransportKind.SHM.open("pool", budget, (connection, message) -> {});
  }

  @AfterEach
  void close() {
    transport.close();
    other.close();
  }

  private static BufferPool pool(Executor background) {
    return new BufferPool(4096, 6, Access.REMOTE_WRITE, background);
  }

  @Test
  void randomUseKeepsTheCapAndNeverLendsABufferTwiceOrAfterItsDiscard() throws Exception {
    BufferPool pool = pool(Runnable::run);
    Random random = new Random(3);
    List<BufferPool.Buffer> held = new ArrayList<>();
    IdentityHashMap<Region, Transport> firstUse = new IdentityHashMap<>();
    Set<Region> discarded = new HashSet<>();
    for (int step = 0; step < 3000; step++) {
      if (held.isEmpty() || random.nextInt(5) < 3) {
        Transport wanted = random.nextInt(4) == 0 ? other : transport;
        BufferPool.Buffer buffer = pool.acquire(wanted, 0);
        assertThat(buffer == null).isEqualTo(held.size() == 6);
        if (buffer != null) {
          assertThat(firstUse.computeIfAbsent(buffer.region(), region -> wanted)).isSameAs(wanted);
          assertThat(discarded.contains(buffer.region()) || held.contains(buffer)).isFalse();
          held.add(buffer);
        }
      } else {
        BufferPool.Buffer buffer = held.remove(random.nextInt(held.size()));
        if (random.nextInt(8) == 0) {
          discarded.add(buffer.region());
          buffer.releaseAfterWrite(CompletableFuture.failedFuture(new IOException("No reply")));
        } else {
          buffer.release();
        }
      }
      assertThat(budget.regions()).isLessThanOrEqualTo(6);
    }
    held.forEach(BufferPool.Buffer::release);
    pool.trim(0);
    assertThat(budget.pinnedBytes()).isZero();
  }

  @Test
  void aBufferWaitsForItsWriteAndIsKeptIfThePeerWasNeverAsked() throws Exception {
    BufferPool pool = new BufferPool(4096, 1, Access.REMOTE_WRITE, Runnable::run);
    BufferPool.Buffer buffer = pool.acquire(transport, 0);
    CompletableFuture<Void> asked = new CompletableFuture<>();
    buffer.releaseAfterWrite(asked.copy());
    assertThat(pool.acquire(transport, 0)).isNull();
    asked.completeExceptionally(new ConnectionLimitException("The connection gave way"));
    assertThat(pool.acquire(transport, 0).region()).isSameAs(buffer.region());
  }

  @Test
  void workThatRunsAheadLeavesHalfForWorkThatIsNeeded() throws Exception {
    BufferPool pool = pool(Runnable::run);
    pool.prepare(transport);
    assertThat(Stream.generate(() -> pool.tryAcquire(transport)).limit(6).filter(Objects::nonNull))
        .hasSize(3);
    assertThat(pool.acquire(transport, 0)).isNotNull();
  }

  @Test
  void onlyTheBackgroundRegisters() throws Exception {
    Queue<Runnable> background = new ArrayDeque<>();
    BufferPool pool = pool(background::add);
    assertThat(pool.tryAcquire(transport)).isNull();
    assertThat(pool.acquire(transport, 0)).isNull();
    assertThat(budget.regions()).isZero();
    background.remove().run();
    assertThat(pool.tryAcquire(transport)).isNotNull();
    assertThat(pool.tryAcquire(transport)).isNotNull();
    assertThat(budget.regions()).isEqualTo(2);
  }

  @Test
  void aBorrowerHearsWhyNoBufferCanBeMade() {
    budget.tighten(0, 0);
    assertThatThrownBy(() -> pool(Threads.pool("test", 1)).acquire(transport, 60_000))
        .hasMessageContaining("No room in the budget");
  }
}
