package io.faro.shuffle.peers;

/**
 * How many bytes a task keeps in flight from one owner. That is twice what the owner has lately
 * delivered during its shortest delay. So the window doubles with each round trip until a link or a
 * disk is full, and a slow owner takes few buffers. Thread-safe.
 */
public final class TransferWindow {
  /** So that one transfer travels while another is read from disk, however short the delay. */
  private static final int LEAST_BUFFERS = 2;

  /** So many buffers make the cost of their request small. */
  public static final int RING_BUFFERS = 8;

  /** How much of the best rate is remembered after each slower transfer. */
  private static final double DECAY = 0.9;

  private long deliveredBytes;
  private long leastDelayNanos = Long.MAX_VALUE;
  private double bytesPerNano;

  /** All that has arrived so far. A transfer notes this when it starts. */
  public synchronized long deliveredBytes() {
    return deliveredBytes;
  }

  public synchronized void onDelivered(int bytes, long deliveredBytesAtStart, long delayNanos) {
    long delay = Math.max(1, delayNanos);
    deliveredBytes += bytes;
    leastDelayNanos = Math.min(leastDelayNanos, delay);
    bytesPerNano =
        Math.max(
            DECAY * bytesPerNano,
            (double) (deliveredBytes - deliveredBytesAtStart) / (double) delay);
  }

  /**
   * {@code share} is this task's and owner's part of the buffers. Within it, there is room for two
   * rings.
   */
  public synchronized long bytes(int bufferBytes, int share) {
    return (long) Math.max(LEAST_BUFFERS, Math.min(share, 2 * RING_BUFFERS)) * bufferBytes
        + (long) (2 * bytesPerNano * (double) leastDelayNanos);
  }
}
