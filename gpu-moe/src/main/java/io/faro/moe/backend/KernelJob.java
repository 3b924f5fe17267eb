package io.faro.moe.backend;

import java.nio.ByteBuffer;

/**
 * The arguments of the kernels of dispatch and combine. All longs are addresses on the device.
 * {@code job.cuh} mirrors this.
 */
public final class KernelJob {
  public static final int BYTES = 168;

  /** A route is the address of a row, a weight and one of these kinds. */
  public static final int ROUTE_BYTES = 16;

  public static final int SKIPPED = 0;
  public static final int ROW = 1;

  /** The row is a staged peer's weighted sum, in fp32. */
  public static final int PARTIAL = 2;

  /** The choice is part of another route's partial sum. */
  public static final int COVERED = 3;

  public static final int INVALID = 4;

  /** A peer is the addresses of its rows, scales and outputs, and of its staging if any. */
  public static final int PEER_BYTES = 32;

  public enum Kernel {
    /** Counts the entries of each bin, and gives each entry its place. */
    LAYOUT,
    /** Sends tokens to rows and wire rows, and writes their routes. */
    SCATTER,
    /** Sends a peer's wire rows to rows, and writes their routes. */
    EXPAND,
    /** Sums along routes into fp32 partial sums. */
    REDUCE,
    /** Sums along routes into the output. */
    GATHER
  }

  public final Shape shape;
  public final int rank;

  /** Whether any peer is reached through staging. */
  public final boolean staged;

  public int count;
  public boolean normalise;
  public long tokens;
  public long ids;
  public long weights;
  public long output;
  public long routes;

  /**
   * For each entry, its place within its chunk: among its expert's entries, and among its peer's
   * wire rows.
   */
  public long places;

  /** For each chunk and bin, how many entries the chunks before it have. */
  public long chunkStarts;

  public long counts;

  /** Where each of this rank's experts starts in its rows, and where the last ends. */
  public long offsets;

  /** For each expert, where this rank's entries start in the owner's rows. */
  public long bases;

  public long peers;

  /** The device's clock at the last layout, then a counter of finished blocks. */
  public long stamps;

  /** In host memory: 0, or an entry's number plus one above its invalid expert id. */
  public long fault;

  public KernelJob(Shape shape, int rank, boolean staged) {
    this.shape = shape;
    this.rank = rank;
    this.staged = staged;
  }

  public void writeTo(ByteBuffer out) {
    out.clear()
        .putLong(tokens)
        .putLong(ids)
        .putLong(weights)
        .putLong(output)
        .putLong(routes)
        .putLong(places)
        .putLong(chunkStarts);
    out.putLong(counts)
        .putLong(offsets)
        .putLong(bases)
        .putLong(peers)
        .putLong(stamps)
        .putLong(fault);
    out.putInt(count)
        .putInt(shape.hidden())
        .putInt(shape.topK())
        .putInt(shape.experts())
        .putInt(shape.ranks())
        .putInt(rank)
        .putInt(shape.maxRows());
    out.putInt(shape.outputBytes())
        .putInt(shape.rowBytes())
        .putInt(shape.scaleGroups())
        .putInt(shape.wireScalesAt())
        .putInt(shape.wireEntriesAt())
        .putInt(shape.wireBytes());
    out.putInt(staged ? 1 : 0).putInt(normalise ? 1 : 0);
  }
}
