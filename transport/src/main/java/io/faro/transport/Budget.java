package io.faro.transport;

import java.io.IOException;

/** Limits what all of a process's transports register, map and connect, together. Thread-safe. */
public final class Budget {
  private static final int PAGE_BYTES = 4096;

  private long maxMappedBytes;
  private long systemLimitBytes = Long.MAX_VALUE;
  private int maxConnections;
  private long maxBytes;
  private int maxRegions;
  private long pinnedBytes;
  private int regions;
  private int connections;
  private long mappedBytes;
  private int mappings;
  private volatile Runnable onConnectionShortage = () -> {};

  /** A budget that does not limit mapped bytes. */
  public Budget(long maxBytes, int maxRegions, int maxConnections) {
    this(maxBytes, Long.MAX_VALUE, maxRegions, maxConnections);
  }

  public Budget(long maxBytes, long maxMappedBytes, int maxRegions, int maxConnections) {
    this.maxMappedBytes = maxMappedBytes;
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
    systemLimitBytes = Math.min(systemLimitBytes, bytes);
    maxBytes = Math.min(maxBytes, bytes);
    maxRegions = Math.min(maxRegions, regionCount);
  }

  /**
   * Takes what a device pins for itself out of the limit, or with a negative number gives it back.
   */
  public synchronized void setAside(long bytes) {
    maxBytes = Math.min(systemLimitBytes, maxBytes - bytes);
  }

  /** By how much {@link #extend} may still raise the limit on pinned bytes. */
  public synchronized long extensibleBytes() {
    return systemLimitBytes - maxBytes;
  }

  /** Raises the limits on pinned and on mapped bytes, or with a negative number takes that back. */
  public synchronized void extend(long bytes) {
    maxBytes += bytes;
    maxMappedBytes += limitsMappedBytes() ? bytes : 0;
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

  /** Reserves room to keep part of a file, or of a peer's memory, mapped. */
  public synchronized boolean tryReserveMapping(int sizeBytes) {
    // The count keeps the process far below vm.max_map_count.
    if (mappings >= 2 * maxRegions || pinnedSize(sizeBytes) > maxMappedBytes - mappedBytes) {
      return false;
    }
    mappedBytes += pinnedSize(sizeBytes);
    mappings++;
    return true;
  }

  public synchronized void releaseMapping(int sizeBytes) {
    mappedBytes -= pinnedSize(sizeBytes);
    mappings--;
  }

  public synchronized boolean limitsMappedBytes() {
    return maxMappedBytes != Long.MAX_VALUE;
  }

  public synchronized long mappedBytes() {
    return mappedBytes;
  }

  /**
   * Lowers the limit on connections. {@code onShortage} hears of each one that is refused, under a
   * transport's locks, so it must only pass the news on.
   */
  public synchronized void limitConnections(int most, Runnable onShortage) {
    maxConnections = Math.min(maxConnections, most);
    onConnectionShortage = onShortage;
  }

  public void reserveConnection() throws ConnectionLimitException {
    synchronized (this) {
      if (connections < maxConnections) {
        connections++;
        return;
      }
    }
    onConnectionShortage.run();
    throw new ConnectionLimitException("No room in the budget for another connection: " + this);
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

  public synchronized int maxConnections() {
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
