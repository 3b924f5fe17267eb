package io.faro.transport;

import java.io.IOException;

/** Limits what all of a process's transports register and connect, together. Thread-safe. */
public final class Budget {
  private static final int PAGE_BYTES = 4096;

  private final int maxConnections;
  private long maxBytes;
  private int maxRegions;
  private long pinnedBytes;
  private int regions;
  private int connections;

  public Budget(long maxBytes, int maxRegions, int maxConnections) {
    this.maxBytes = maxBytes;
    this.maxRegions = maxRegions;
    this.maxConnections = maxConnections;
  }

  /** What a region of this size counts for: memory is pinned in whole pages. */
  public static long pinnedSize(long sizeBytes) {
    return (sizeBytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
  }

  /** Lowers the limits to what a device or the system allows. */
  public synchronized void tighten(long bytes, int regionCount) {
    maxBytes = Math.min(maxBytes, bytes);
    maxRegions = Math.min(maxRegions, regionCount);
  }

  public synchronized void reserveRegion(int sizeBytes) throws IOException {
    if (sizeBytes <= 0) {
      throw new IllegalArgumentException("A region needs at least one byte, not " + sizeBytes);
    }
    if (regions >= maxRegions || pinnedSize(sizeBytes) > maxBytes - pinnedBytes) {
      throw new IOException("No room in the budget for " + sizeBytes + " more bytes: " + this);
    }
    pinnedBytes += pinnedSize(sizeBytes);
    regions++;
  }

  public synchronized void releaseRegion(int sizeBytes) {
    pinnedBytes -= pinnedSize(sizeBytes);
    regions--;
  }

  public synchronized void reserveConnection() throws IOException {
    if (connections >= maxConnections) {
      throw new IOException("No room in the budget for another connection: " + this);
    }
    connections++;
  }

  public synchronized void releaseConnection() {
    connections--;
  }

  public synchronized long maxBytes() {
    return maxBytes;
  }

  public synchronized int maxRegions() {
    return maxRegions;
  }

  public int maxConnections() {
    return maxConnections;
  }

  public synchronized long pinnedBytes() {
    return pinnedBytes;
  }

  public synchronized int regions() {
    return regions;
  }

  public synchronized int connections() {
    return connections;
  }

  @Override
  public synchronized String toString() {
    return "%d of %d bytes, %d of %d regions, %d of %d connections"
        .formatted(pinnedBytes, maxBytes, regions, maxRegions, connections, maxConnections);
  }
}
