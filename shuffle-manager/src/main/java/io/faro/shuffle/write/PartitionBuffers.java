package io.faro.shuffle.write;

import io.faro.shuffle.format.RecordFormat;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Objects;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * A byte stream for each partition, in memory. Bytes arrive in the partition's buffer. The first
 * frame's worth stays raw, in buffers that start small, so that 100,000 partitions cost little more
 * than their bytes. After that the buffer holds a whole frame, and is encoded and used again.
 */
final class PartitionBuffers implements RecordFormat.Output {
  /**
   * Called when memory has run out. It must {@link #drain} every partition and {@link #clear}, or
   * do the same for their frames alone.
   */
  interface Overflow {
    void spill() throws IOException;
  }

  private static final int FIRST_BUFFER_BYTES = 512;

  private static final byte[] NO_BUFFER = new byte[0];
  private static final VarHandle LENGTHS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  // A buffer's bounds in its page, side by side so that a record touches one cache line of them.
  private static final int POSITION = 0;
  private static final int LIMIT = 1;
  private static final int START = 2;
  private static final int RAW_BYTES = 3; // What its earlier buffers hold.
  private static final int STRIDE = 4;

  /** In place of the raw bytes, once the earlier buffers have been gathered into one frame. */
  private static final int GATHERED = -1;

  /** An encoded frame, or one of the full buffers before the first. */
  private static final class Frame {
    final byte[] page;
    final int offset;
    final int length;
    @Nullable Frame next;

    Frame(byte[] page, int offset, int length) {
      this.page = page;
      this.offset = offset;
      this.length = length;
    }
  }

  private final Arena arena;
  private final FrameEncoder encoder;
  private final Overflow overflow;
  private final byte[][] buffers;
  private final int[] bounds;
  private final @Nullable Frame[] firstFrames;
  private final @Nullable Frame[] lastFrames;
  private final byte[] lengthBytes = new byte[4];

  private byte[] scratch = NO_BUFFER;
  private byte[] firstFrame = NO_BUFFER;

  /** For each partition, the bytes at the start of its frame that belong to an earlier record. */
  private final int[] heads;

  PartitionBuffers(int partitions, Arena arena, FrameEncoder encoder, Overflow overflow) {
    this.arena = arena;
    this.encoder = encoder;
    this.overflow = overflow;
    buffers = new byte[partitions][];
    bounds = new int[partitions * STRIDE];
    heads = new int[partitions];
    firstFrames = new Frame[partitions];
    lastFrames = new Frame[partitions];
    Arrays.fill(buffers, NO_BUFFER);
  }

  @Override
  public void appendSized(int partition, @Nullable Object base, long offset, int length)
      throws IOException {
    byte[] buffer = buffers[partition];
    int position = bounds[partition * STRIDE + POSITION];
    if (length >= 0 && length <= bounds[partition * STRIDE + LIMIT] - position - 4) {
      LENGTHS.set(buffer, position, length);
      Platform.copyMemory(base, offset, buffer, Platform.BYTE_ARRAY_OFFSET + position + 4L, length);
      bounds[partition * STRIDE + POSITION] = position + 4 + length;
    } else {
      appendSizedSlowly(partition, base, offset, length);
    }
  }

  private void appendSizedSlowly(int partition, @Nullable Object base, long offset, int length)
      throws IOException {
    LENGTHS.set(lengthBytes, 0, length);
    put(partition, lengthBytes, Platform.BYTE_ARRAY_OFFSET, 4, 4 + length, true);
    put(partition, base, offset, length, length, false);
  }

  @Override
  public void append(int partition, byte[] source, int from, int length) throws IOException {

    Objects.checkFromIndexSize(from, length, source.length);
    put(partition, source, Platform.BYTE_ARRAY_OFFSET + (long) from, length, length, true);
  }

  /** {@code untilNext} is how far it is from the first of these bytes to the next record. */
  private void put(
      int partition,
      @Nullable Object base,
      long offset,
      int length,
      int untilNext,
      boolean startsRecord)
      throws IOException {
    int at = partition * STRIDE;
    for (int done = 0; done < length; ) {
      int count = Math.min(length - done, bounds[at + LIMIT] - bounds[at + POSITION]);
      if (count == 0) {
        makeRoom(partition, startsRecord && done == 0 ? 0 : untilNext - done);
      } else {
        Platform.copyMemory(
            base,
            offset + done,
            buffers[partition],
            Platform.BYTE_ARRAY_OFFSET + (long) bounds[at + POSITION],
            count);
        bounds[at + POSITION] += count;
        done += count;
      }
    }
  }

  /** Replaces a full buffer or encodes it; or spills, after which the partition has no buffer. */
  private void makeRoom(int partition, int nextHead) throws IOException {
    int at = partition * STRIDE;
    int filled = bounds[at + LIMIT] - bounds[at + START];
    boolean isFrame =
        bounds[at + RAW_BYTES] == encoder.frameBytes() || bounds[at + RAW_BYTES] == GATHERED;
    int wanted =
        isFrame ? encoder.maxEncodedBytes() : bufferBytesAfter(bounds[at + RAW_BYTES] + filled);
    if (!arena.ensure(wanted, !isFrame)) {
      overflow.spill();
    } else if (isFrame) {
      int length =
          encoder.encode(
              partition,
              buffers[partition],
              bounds[at + START],
              filled,
              heads[partition],
              arena.page(),
              arena.top());
      link(partition, new Frame(arena.page(), arena.top(), length));
      arena.advance(length);
      heads[partition] = nextHead;
      bounds[at + POSITION] = bounds[at + START];
    } else {
      if (filled > 0) {
        link(partition, new Frame(buffers[partition], bounds[at + START], filled));
        bounds[at + RAW_BYTES] += filled;
      }
      buffers[partition] = arena.page();
      bounds[at + START] = arena.top();
      bounds[at + POSITION] = arena.top();
      bounds[at + LIMIT] = arena.top() + wanted;
      arena.advance(wanted);
      heads[partition] = nextHead;
      if (bounds[at + RAW_BYTES] == encoder.frameBytes() && canSpillFramesAlone()) {
        bounds[at + POSITION] = bounds[at + LIMIT];
        gather(partition, buffers[partition], bounds[at + START]);
        bounds[at + RAW_BYTES] = GATHERED;
        heads[partition] = 0;
        firstFrames[partition] = null;
        lastFrames[partition] = null;
      }
    }
  }

  /** Copies a partition's earlier buffers, and returns the encoded frame that follows them. */
  private @Nullable Frame gather(int partition, byte[] target, int from) {
    Frame frame = firstFrames[partition];
    for (int raw = 0;
        frame != null && raw < bounds[partition * STRIDE + RAW_BYTES];
        frame = frame.next) {
      System.arraycopy(frame.page, frame.offset, target, from + raw, frame.length);
      raw += frame.length;
    }
    return frame;
  }

  /**
   * Such spills change no byte of the output. That matters because they depend on other tasks,
   * while the blocks' sizes decide how Spark deals rows to the next stage's tasks.
   */
  boolean canSpillFramesAlone() {
    return arena.keepsStaging() && encoder.storesFrames();
  }

  /** Writes a partition's encoded frames, as the start of a stream that {@link #drain} ends. */
  void drainFrames(int partition, OutputStream file) throws IOException {
    if (bounds[partition * STRIDE + RAW_BYTES] == GATHERED) {
      write(firstFrames[partition], file);
    }
  }

  void clearFrames() {
    for (int partition = 0; partition < buffers.length; partition++) {
      if (bounds[partition * STRIDE + RAW_BYTES] == GATHERED) {
        firstFrames[partition] = null;
        lastFrames[partition] = null;
      }
    }
    arena.clearFrames();
  }

  private static void write(@Nullable Frame first, OutputStream out) throws IOException {
    for (Frame frame = first; frame != null; frame = frame.next) {
      out.write(frame.page, frame.offset, frame.length);
    }
  }

  private int bufferBytesAfter(int rawBytes) {
    int left = encoder.frameBytes() - rawBytes;
    return left == 0
        ? encoder.frameBytes()
        : Math.min(left, Math.max(FIRST_BUFFER_BYTES, rawBytes / 2));
  }

  private void link(int partition, Frame frame) {
    Frame last = lastFrames[partition];
    if (last == null) {
      firstFrames[partition] = frame;
    } else {
      last.next = frame;
    }
    lastFrames[partition] = frame;
  }

  /** Writes what a partition holds as one whole stream of its codec, or nothing if it is empty. */
  void drain(int partition, OutputStream file) throws IOException {
    int at = partition * STRIDE;
    int buffered = bounds[at + POSITION] - bounds[at + START];
    if (buffered == 0 && firstFrames[partition] == null) {
      return;
    }
    if (scratch.length == 0) {
      scratch = new byte[encoder.maxEncodedBytes()];
      firstFrame = new byte[encoder.frameBytes()];
    }
    Frame frames = gather(partition, firstFrame, 0);
    int raw = bounds[at + RAW_BYTES];
    if (raw != GATHERED && raw < firstFrame.length) {
      System.arraycopy(buffers[partition], bounds[at + START], firstFrame, raw, buffered);
      raw += buffered;
      buffered = 0;
    }
    try (OutputStream out = encoder.open(file)) {
      if (raw != GATHERED) {
        out.write(scratch, 0, encoder.encode(partition, firstFrame, 0, raw, 0, scratch, 0));
      }
      write(frames, out);
      if (buffered > 0) {
        out.write(
            scratch,
            0,
            encoder.encode(
                partition,
                buffers[partition],
                bounds[at + START],
                buffered,
                heads[partition],
                scratch,
                0));
      }
    }
  }

  void clear() {
    Arrays.fill(buffers, NO_BUFFER);
    Arrays.fill(bounds, 0);
    Arrays.fill(firstFrames, null);
    Arrays.fill(lastFrames, null);
    arena.clear();
  }
}
