package io.faro.shuffle.serve;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class FairQueueTest {
  private final List<String> started = new ArrayList<>();
  private final Map<String, ArrayDeque<FairQueue.Turn>> running = new HashMap<>();

  private void add(FairQueue queue, String reader, long disks, int count) {
    for (int i = 0; i < count; i++) {
      queue.add(
          reader,
          List.of(
              new FairQueue.Job(
                  disks,
                  turn -> {
                    started.add(reader);
                    running.computeIfAbsent(reader, unused -> new ArrayDeque<>()).add(turn);
                  })));
    }
  }

  private void finishAllOf(String reader) {
    while (!running.get(reader).isEmpty()) {
      running.get(reader).remove().end();
    }
  }

  @Test
  void readersTakeTurnsHoweverMuchEachAsksFor() {
    FairQueue queue = new FairQueue(1, Runnable::run);
    add(queue, "greedy", 1, 50);
    add(queue, "a", 1, 2);
    add(queue, "b", 1, 2);
    for (int i = 0; i < 7; i++) {
      running.get(started.get(i)).remove().end();
    }
    assertThat(started).containsExactly("greedy", "greedy", "a", "b", "greedy", "a", "b", "greedy");
  }

  @Test
  void aReaderThatIsStuckHoldsUpNoOther() {
    FairQueue queue = new FairQueue(8, Runnable::run);
    add(queue, "stuck", 1, 50);
    List.copyOf(running.get("stuck")).forEach(FairQueue.Turn::leaveDisks);
    add(queue, "other", 1, 50);
    finishAllOf("other");
    assertThat(Collections.frequency(started, "other")).isEqualTo(50);
    assertThat(running.get("stuck")).hasSize(4);
  }

  @Test
  void aDiskThatIsStuckHoldsUpNoOtherHoweverManyWantIt() {
    FairQueue queue = new FairQueue(8, Runnable::run);
    for (int reader = 0; reader < 20; reader++) {
      add(queue, "reader " + reader, 0b01, 3);
    }
    assertThat(started).hasSize(4);
    add(queue, "reader 19", 0b10, 30);
    finishAllOf("reader 19");
    assertThat(started).hasSize(34);
  }

  @Test
  void requestsThatAreStuckOnOneOfTheirDisksDoNotBlockTheOthers() {
    FairQueue queue = new FairQueue(8, Runnable::run);
    for (int reader = 0; reader < 20; reader++) {
      queue.add(reader, List.of(new FairQueue.Job(0b11, turn -> turn.read(0b01))));
    }
    add(queue, "other", 0b10, 30);
    finishAllOf("other");
    assertThat(started).hasSize(30);
  }

  @Test
  void inAnyOrderAllIsServedWithinTheBuffers() {
    Random random = new Random(8);
    for (int round = 0; round < 200; round++) {
      int buffers = random.nextInt(1, 9);
      FairQueue queue = new FairQueue(buffers, Runnable::run);
      List<FairQueue.Turn> turns = new ArrayList<>();
      int served = 0;
      for (int added = 0; added < 100 || !turns.isEmpty(); ) {
        if (added < 100 && (turns.isEmpty() || random.nextBoolean())) {
          added++;
          queue.add(
              random.nextInt(5),
              List.of(
                  new FairQueue.Job(
                      random.nextLong(1, 8) << (61 * random.nextInt(2)), turns::add)));
        } else if (random.nextBoolean()) {
          turns.get(random.nextInt(turns.size())).leaveDisks();
        } else {
          served++;
          turns.remove(random.nextInt(turns.size())).end();
        }
        assertThat(turns).hasSizeLessThanOrEqualTo(buffers);
      }
      assertThat(served).isEqualTo(100);
    }
  }

  @Test
  void aRingStaysOnOneThread() {
    ArrayDeque<Runnable> woken = new ArrayDeque<>();
    FairQueue queue = new FairQueue(4, woken::add);
    FairQueue.Job job =
        new FairQueue.Job(
            1,
            turn -> {
              started.add("ring");
              turn.end();
            });
    queue.add("ring", Collections.nCopies(8, job));
    woken.remove().run();
    assertThat(started).hasSize(8);
    assertThat(woken).isEmpty();
  }
}
