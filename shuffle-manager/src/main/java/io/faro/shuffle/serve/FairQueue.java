package io.faro.shuffle.serve;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Shares an owner's buffers among readers and disks. Readers take turns. A reader, or a disk, gets
 * another buffer only while it holds fewer than are free. So one that is stuck keeps at most half,
 * and the next that is stuck half of the rest. A request may need several disks, so a disk that no
 * request is reading just now is never at its limit. Thread-safe.
 */
final class FairQueue {
  /** A request that has been given a buffer's place. */
  final class Turn {
    private final Object reader;
    private final Consumer<Turn> work;
    private long disks;
    private long reading;
    private boolean ended;
    private @Nullable Turn following;

    private Turn(Object reader, long disks, Consumer<Turn> work) {
      this.reader = reader;
      this.disks = disks;
      this.work = work;
    }

    /** Of the disks that it needs, it now waits only for this one. Call it on the work's thread. */
    void read(long disk) {
      if (disk != reading) {
        synchronized (FairQueue.this) {
          markReading(disk);
        }
        dispatch();
      }
    }

    private void markReading(long now) {
      count(readersByDisk, reading, -1);
      count(readersByDisk, now, 1);
      reading = now;
    }

    /** Its bytes are in memory, so others may use the disks while it is sent. */
    void leaveDisks() {
      synchronized (FairQueue.this) {
        count(heldByDisk, disks, -1);
        markReading(0);
        disks = 0;
      }
      dispatch();
    }

    void end() {
      synchronized (FairQueue.this) {
        if (ended) {
          return;
        }
        ended = true;
        free++;
        heldByReader.computeIfPresent(reader, (unused, held) -> held == 1 ? null : held - 1);
      }
      leaveDisks();
    }
  }

  private final Executor threads;

  /** The reader whose turn was longest ago comes first. */
  private final Map<Object, ArrayDeque<Turn>> waiting = new LinkedHashMap<>();

  private final Map<Object, Integer> heldByReader = new HashMap<>();
  private final int[] heldByDisk = new int[Long.SIZE];
  private final int[] readersByDisk = new int[Long.SIZE];
  private int free;

  /** There must be a thread for each buffer, since any may wait for a disk. */
  FairQueue(int buffers, Executor threads) {
    free = buffers;
    this.threads = threads;
  }

  /**
   * @param disks has a bit for each disk that the work reads
   * @param work must see to it that its turn ends
   */
  record Job(long disks, Consumer<Turn> work) {}

  /** Each job queues when the one before it has returned, and mostly gets the same thread. */
  void add(Object reader, List<Job> jobs) {
    Turn first = null;
    for (int i = jobs.size() - 1; i >= 0; i--) {
      Turn turn = new Turn(reader, jobs.get(i).disks(), jobs.get(i).work());
      turn.following = first;
      first = turn;
    }
    enqueue(first);
    dispatch();
  }

  private synchronized void enqueue(@Nullable Turn turn) {
    if (turn != null) {
      waiting.computeIfAbsent(turn.reader, unused -> new ArrayDeque<>()).add(turn);
    }
  }

  private void dispatch() {
    for (Turn next = takeNext(); next != null; next = takeNext()) {
      Turn turn = next;
      try {
        threads.execute(() -> run(turn));
      } catch (RejectedExecutionException e) {
        return; // The executor is stopping, and its connections close.
      }
    }
  }

  private void run(Turn first) {
    for (Turn turn = first; turn != null; turn = takeAfter(turn)) {
      turn.work.accept(turn);
    }
  }

  private synchronized @Nullable Turn takeAfter(Turn last) {
    enqueue(last.following);
    return takeNext();
  }

  private synchronized @Nullable Turn takeNext() {
    if (free == 0 || waiting.isEmpty()) {
      return null;
    }
    long busyDisks = 0;
    for (int disk = 0; disk < heldByDisk.length; disk++) {
      busyDisks |= heldByDisk[disk] >= free && readersByDisk[disk] > 0 ? 1L << disk : 0;
    }
    for (Map.Entry<Object, ArrayDeque<Turn>> reader : waiting.entrySet()) {
      if (heldByReader.getOrDefault(reader.getKey(), 0) < free) {
        for (Turn turn : reader.getValue()) {
          if ((turn.disks & busyDisks) == 0) {
            begin(turn, reader.getValue());
            return turn;
          }
        }
      }
    }
    return null;
  }

  private void begin(Turn turn, ArrayDeque<Turn> readersQueue) {
    readersQueue.remove(turn);
    waiting.remove(turn.reader);
    if (!readersQueue.isEmpty()) {
      waiting.put(turn.reader, readersQueue);
    }
    free--;
    heldByReader.merge(turn.reader, 1, Integer::sum);
    count(heldByDisk, turn.disks, 1);
    turn.markReading(turn.disks);
  }

  private static void count(int[] byDisk, long disks, int change) {
    for (long left = disks; left != 0; left &= left - 1) {
      byDisk[Long.numberOfTrailingZeros(left)] += change;
    }
  }
}
