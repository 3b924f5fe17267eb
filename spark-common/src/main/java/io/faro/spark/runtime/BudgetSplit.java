package io.faro.spark.runtime;

import io.faro.transport.Budget;

/**
 * How an executor's budget is divided, so that no use of it can starve another: up to a quarter for
 * transfer buffers, up to a quarter for connections, and the rest for registered outputs.
 */
public record BudgetSplit(
    int bufferBytes,
    int readerBuffers,
    int packBuffers,
    int connections,
    long outputBytes,
    int outputRegions) {
  private static final int SMALLEST_BUFFER_BYTES = 8 << 10;
  private static final int LARGEST_BUFFER_BYTES = 512 << 10;

  /** The message slots of one RDMA connection. */
  private static final int CONNECTION_BYTES = 32 << 10;

  /** How many connections stay open to owners that no task is reading from. */
  public int outboundConnections() {
    return connections / 2;
  }

  public static BudgetSplit of(Budget budget, long maxBufferBytes) {
    long forBuffers = Math.min(maxBufferBytes / 2, budget.maxBytes() / 4);
    int bufferBytes =
        (int)
            Math.max(
                SMALLEST_BUFFER_BYTES,
                Math.min(LARGEST_BUFFER_BYTES, Long.highestOneBit(forBuffers / 16)));
    int buffers = (int) Math.min(forBuffers / bufferBytes, budget.maxRegions() / 4);
    int packing = Math.max(1, Math.min(16, buffers / 4));
    int connections =
        (int)
            Math.min(
                Math.min(budget.maxConnections(), budget.maxRegions() / 4),
                budget.maxBytes() / 4 / CONNECTION_BYTES);
    return new BudgetSplit(
        bufferBytes,
        buffers - packing,
        packing,
        Math.max(2, connections),
        budget.maxBytes() - (long) buffers * bufferBytes - (long) connections * CONNECTION_BYTES,
        budget.maxRegions() - buffers - connections);
  }
}
