package io.faro.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class BufferPoolTest {
  private final Budget budget = new Budget(1 << 20, 64, 1);
  private final BufferPool pool = new BufferPool(4096, 6);
  private Transport transport;

  @BeforeEach
  void open() throws IOException {
    transport = TransportKind.SHM.open("pool", budget, (connection, message) -> {});
  }

  @AfterEach
  void close() {
    transport.close();
  }

  @Test
  void randomUseKeepsTheCapAndNeverSharesABufferBetweenWriters() throws Exception {
    Random random = new Random(3);
    List<BufferPool.Buffer> held = new ArrayList<>();
    Map<Long, BufferPool.Use> firstUse = new HashMap<>();
    Set<Long> discarded = new HashSet<>();
    for (int step = 0; step < 3000; step++) {
      if (held.isEmpty() || random.nextInt(5) < 3) {
        int peer = random.nextInt(4);
        BufferPool.Use use = new BufferPool.Use(transport, peer == 0 ? null : peer);
        BufferPool.Buffer buffer = pool.acquire(use, 0);
        assertThat(buffer == null).isEqualTo(held.size() == 6);
        if (buffer != null) {
          long key = buffer.region().remote().key();
          assertThat(firstUse.computeIfAbsent(key, k -> use)).isEqualTo(use);
          assertThat(discarded.contains(key) || held.contains(buffer)).isFalse();
          held.add(buffer);
        }
      } else {
        BufferPool.Buffer buffer = held.remove(random.nextInt(held.size()));
        if (random.nextInt(8) == 0) {
          discarded.add(buffer.region().remote().key());
          buffer.discard();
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
  void workThatRunsAheadLeavesHalfForWorkThatIsNeeded() throws Exception {
    BufferPool.Use use = new BufferPool.Use(transport, null);
    assertThat(Stream.generate(() -> pool.tryAcquire(use)).limit(6).filter(Objects::nonNull))
        .hasSize(3);
    assertThat(pool.acquire(use, 0)).isNotNull();
  }
}
