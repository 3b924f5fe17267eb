package io.faro.shuffle.fetch;

import io.faro.shuffle.protocol.Message;
import io.faro.transport.Sealer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.IntToLongFunction;

/**
 * Decides what one transfer covers. Its methods are pure functions, which any thread may call.
 *
 * <p>A transfer fits a buffer, and all of its ranges take the same route. {@code readable} says of
 * a position whether it can be READ.
 *
 * @param maxRanges Spark's limit on the blocks in flight from one owner
 * @param readMarginBytes what a span that is READ may take of a buffer beyond its own size
 */
record TransferPlanner(int bufferBytes, int maxRanges, int readMarginBytes) {
  /** A sealed span is READ in whole chunks, which may reach beyond it at both ends. */
  private static final int SEALED_MARGIN_BYTES = 2 * Sealer.CHUNK_BYTES;

  /** Below this, the margins would take most of a buffer. */
  private static final int LEAST_SEALED_READ_BUFFER_BYTES = 3 * SEALED_MARGIN_BYTES;

  static boolean canRead(int bufferBytes, boolean sealed) {
    return !sealed || bufferBytes >= LEAST_SEALED_READ_BUFFER_BYTES;
  }

  static TransferPlanner of(int bufferBytes, int maxRanges, boolean sealed) {
    return new TransferPlanner(
        bufferBytes, maxRanges, sealed && canRead(bufferBytes, true) ? SEALED_MARGIN_BYTES : 0);
  }

  /**
   * The ranges in the order of fetching. Those that can be READ come first, so that few transfers
   * end early.
   */
  static int[] order(int ranges, IntPredicate readable) {
    int[] order = new int[ranges];
    int position = 0;
    for (boolean wanted : new boolean[] {true, false}) {
      for (int range = 0; range < ranges; range++) {
        if (readable.test(range) == wanted) {
          order[position++] = range;
        }
      }
    }
    return order;
  }

  /** The next index entries, from the position {@code from} up to at most {@code end}. */
  Transfer.Index nextIndex(int from, int end, IntToLongFunction indexBytes, IntPredicate readable) {
    int to = endOfRun(from, end, Integer.MAX_VALUE, indexBytes, readable);
    return new Transfer.Index(from, to, sum(from, to, indexBytes));
  }

  /** The next data. {@code requestedBytes} of the range at {@code from} were requested before. */
  Transfer nextData(
      int from, long requestedBytes, int end, IntToLongFunction dataBytes, IntPredicate readable) {
    if (dataBytes.applyAsLong(from) > bufferBytes - readMarginBytes) {
      return part(from, requestedBytes, dataBytes.applyAsLong(from));
    }
    int to = endOfRun(from, end, maxRanges, dataBytes, readable);
    return new Transfer.Ranges(from, to, sum(from, to, dataBytes));
  }

  Transfer.RangePart part(int position, long skipBytes, long rangeBytes) {
    return new Transfer.RangePart(
        position, skipBytes, (int) Math.min(bufferBytes - readMarginBytes, rangeBytes - skipBytes));
  }

  /** The same bytes in requests for a WRITE, each with fewer spans than a batch of READs. */
  static List<Transfer> splitForWrite(Transfer whole, IntToLongFunction spanBytes) {
    if (whole.to() - whole.from() <= Message.Pack.MAX_SPANS) {
      return List.of(whole);
    }
    List<Transfer> parts = new ArrayList<>();
    for (int from = whole.from(); from < whole.to(); from += Message.Pack.MAX_SPANS) {
      int to = Math.min(whole.to(), from + Message.Pack.MAX_SPANS);
      int bytes = sum(from, to, spanBytes);
      parts.add(
          whole instanceof Transfer.Index
              ? new Transfer.Index(from, to, bytes)
              : new Transfer.Ranges(from, to, bytes));
    }
    return parts;
  }

  private int endOfRun(
      int from, int end, int most, IntToLongFunction bytesAt, IntPredicate readable) {
    boolean byRead = readable.test(from);
    int limit = byRead ? most : Math.min(most, Message.Pack.MAX_SPANS);
    long bytes = 0;
    int to = from;
    while (to < end && to - from < limit && readable.test(to) == byRead) {
      bytes += bytesAt.applyAsLong(to) + (byRead ? readMarginBytes : 0);
      if (bytes > bufferBytes) {
        break;
      }
      to++;
    }
    return to;
  }

  private static int sum(int from, int to, IntToLongFunction bytesAt) {
    long bytes = 0;
    for (int position = from; position < to; position++) {
      bytes += bytesAt.applyAsLong(position);
    }
    return (int) bytes;
  }
}
