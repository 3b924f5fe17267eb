package io.faro.spark.memory;

import org.apache.spark.memory.MemoryManager;

/**
 * Says whether a task can take execution memory that Spark would leave unused, without taking it
 * from anyone.
 */
public record IdleMemory(MemoryManager memory, int taskSlots) {
  /**
   * All tasks together may take this share, and as much stays free. So no block is evicted, and no
   * task spills or waits.
   */
  private static final int SHARE = 3;

  /** The task may also hold memory for something else, such as the sort before a repartition. */
  boolean allows(long borrowed, long heldByTask, long more) {
    long forStorage = memory.maxOnHeapStorageMemory();
    long share = (forStorage + memory.onHeapExecutionMemoryUsed()) / SHARE;
    return borrowed + more <= share / taskSlots
        && heldByTask + more <= (SHARE - 1) * share / taskSlots
        && forStorage - memory.onHeapStorageMemoryUsed() - more >= share;
  }
}
