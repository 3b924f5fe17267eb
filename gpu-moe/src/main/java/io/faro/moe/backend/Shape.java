package io.faro.moe.backend;

import java.io.Serializable;

/**
 * A checked configuration, and the sizes that follow from it.
 *
 * <p>A wire row is what a staged peer gets for one token: the row, its scales, and for each choice
 * the destination row (or -1) and the weight. Each part starts on 16 bytes.
 */
public record Shape(
    int ranks,
    int experts,
    int topK,
    int hidden,
    int capacity,
    int maxRows,
    int slots,
    Encoding type,
    boolean fp8)
    implements Serializable {
  public static final int SCALE_GROUP = 128;

  /** Layout counts this many (token, choice) entries together. */
  public static final int CHUNK = 1024;

  /** The resident kernel has a quarter of the device, so more is faster launched. */
  public static final int MAX_SMALL_TOKENS = 32;

  private static final long MAX_SMALL_BYTES = 16 << 20;

  /** The most tokens of a batch that the resident kernel serves. */
  public int smallTokens() {
    return (int)
        Math.min(
            Math.min(capacity, MAX_SMALL_TOKENS), MAX_SMALL_BYTES / (1 + topK) / outputBytes());
  }

  /** The first ranks get one expert more, if experts do not divide evenly. */
  public int firstExpert(int rank) {
    return rank * (experts / ranks) + Math.min(rank, experts % ranks);
  }

  public int expertsOf(int rank) {
    return firstExpert(rank + 1) - firstExpert(rank);
  }

  public int ownerOf(int expert) {
    int each = experts / ranks;
    int inLarger = experts % ranks * (each + 1);
    return expert < inLarger ? expert / (each + 1) : experts % ranks + (expert - inLarger) / each;
  }

  /** Layout counts for each expert, and then the wire rows for each rank. */
  public int bins() {
    return experts + ranks;
  }

  public int chunks(int tokens) {
    return Math.max(1, (tokens * topK + CHUNK - 1) / CHUNK);
  }

  /** Of a token, and of an expert's output. */
  public int outputBytes() {
    return hidden * type.bytes;
  }

  /** Of a dispatched row. */
  public int rowBytes() {
    return fp8 ? hidden : outputBytes();
  }

  public int scaleGroups() {
    return fp8 ? (hidden + SCALE_GROUP - 1) / SCALE_GROUP : 0;
  }

  public int wireScalesAt() {
    return padded(rowBytes());
  }

  public int wireEntriesAt() {
    return wireScalesAt() + padded(4 * scaleGroups());
  }

  public int wireBytes() {
    return wireEntriesAt() + padded(8 * topK);
  }

  /** Of the fp32 sum that a staged peer sends back for one token. */
  public int partialBytes() {
    return 4 * hidden;
  }

  /** Holds a batch's wire rows, or later its partial sums. */
  public long stagingBytes() {
    return (long) capacity * Math.max(wireBytes(), partialBytes());
  }

  private static int padded(int bytes) {
    return (bytes + 15) & -16;
  }
}
