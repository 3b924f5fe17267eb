package io.faro.shuffle.protocol;

import io.faro.transport.RemoteRegion;
import java.util.List;

/** What a reader and an owner say to each other. {@link MessageCodec} gives the bytes. */
@SuppressWarnings("ArrayRecordComponent") // Boxed lists would allocate for each block.
public sealed interface Message {
  sealed interface Request extends Message {}

  sealed interface Reply extends Message {
    /** What answering cost the owner. */
    long cpuNanos();
  }

  /**
   * Asks for descriptors, takes or renews a lease on the shuffle's regions, and gives back the
   * leases on the {@code released} shuffles.
   */
  record Lookup(int shuffleId, int[] released, long[] mapIds) implements Request {
    public static final int MAX_MAPS = 70;
    public static final int MAX_RELEASED = 64;
  }

  /**
   * Spans to pack, one after another, and WRITE to the start of {@code target}. With {@code index},
   * a span is counted in index entries; otherwise in bytes of data.
   */
  record Pack(
      int shuffleId,
      boolean index,
      RemoteRegion target,
      long[] mapIds,
      long[] starts,
      int[] lengths) {
    public static final int MAX_SPANS = 200;

    /** Its share of a message, in which its own fields take as much as two spans. */
    public int weight() {
      return mapIds.length + 2;
    }
  }

  /** Grants the owner a ring of buffers, which it fills in turn before it answers. */
  record Ring(List<Pack> packs) implements Request {
    public static final int MAX_WEIGHT = Pack.MAX_SPANS + 2;
  }

  /** Asks whether partitions {@code start} to {@code end} still match their stored checksums. */
  record Verify(int shuffleId, long mapId, int start, int end) implements Request {}

  /** No stored checksum is wrong. */
  record Verified(long cpuNanos) implements Reply {}

  /** The owner needs room, and asks the reader to close this connection. There is no reply. */
  record Close() implements Message {}

  /** Descriptors from another {@code generation} of this shuffle are void. */
  record Found(long cpuNanos, long generation, int leaseMs, List<OutputDescriptor> descriptors)
      implements Reply {}

  /** A ring's WRITEs have completed. Where they are sealed, each buffer holds one numbered text. */
  record Written(long cpuNanos, long[] textNumbers) implements Reply {}

  /** What keeps an owner from serving a request. */
  enum Blame {
    OWNER,
    UNREADABLE_OUTPUT,
    DAMAGED_OUTPUT
  }

  /** The owner writes no more for this request. */
  record Refused(long cpuNanos, Blame blame, String reason) implements Reply {}
}
