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
   * Asks the owner to pack spans, one after another, and WRITE them to the start of {@code target}.
   * With {@code index}, a span is counted in index entries; otherwise in bytes of data.
   */
  record Pack(
      int shuffleId,
      boolean index,
      RemoteRegion target,
      long[] mapIds,
      long[] starts,
      int[] lengths)
      implements Request {
    public static final int MAX_SPANS = 200;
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

  /** The WRITE has completed. If its bytes are sealed, that is the number of their text. */
  record Written(long cpuNanos, long textNumber) implements Reply {}

  /** What keeps an owner from serving a request. */
  enum Blame {
    OWNER,
    UNREADABLE_OUTPUT,
    DAMAGED_OUTPUT
  }

  /** Nothing was written. */
  record Refused(long cpuNanos, Blame blame, String reason) implements Reply {}
}
