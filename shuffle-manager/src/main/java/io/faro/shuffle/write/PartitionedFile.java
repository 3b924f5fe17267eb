package io.faro.shuffle.write;

import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/** A file that is appended to partition after partition, with the length and checksum of each. */
final class PartitionedFile implements Closeable {
  private static final int BUFFER_BYTES = 256 << 10;

  /** Direct buffers are slow to make. There are never more than tasks that wrote at once. */
  private static final Queue<ByteBuffer> IDLE_BUFFERS = new ConcurrentLinkedQueue<>();

  final File file;
  private final FileChannel channel;
  private final @Nullable Checksum checksum;
  private final long[] lengths;
  private final long[] checksums;
  private final ByteBuffer buffer;
  private int partition;
  private long writeNanos;

  /**
   * Takes the current partition's bytes. Closing it does nothing, since codecs close what they
   * wrap.
   */
  final OutputStream out =
      new OutputStream() {
        @Override
        public void write(int value) throws IOException {
          append(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] source, int from, int length) throws IOException {
          append(source, from, length);
        }
      };

  PartitionedFile(File file, int partitions, @Nullable Checksum checksum) throws IOException {
    this.file = file;
    this.checksum = checksum;
    lengths = new long[partitions];
    checksums = new long[checksum == null ? 0 : partitions];
    ByteBuffer idle = IDLE_BUFFERS.poll();
    buffer = idle != null ? idle.clear() : ByteBuffer.allocateDirect(BUFFER_BYTES);
    channel = FileChannel.open(file.toPath(), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }

  private void append(byte[] source, int from, int length) throws IOException {
    lengths[partition] += length;
    if (checksum != null) {
      checksum.update(source, from, length);
    }
    for (int done = 0; done < length; ) {
      int count = Math.min(length - done, buffer.remaining());
      buffer.put(source, from + done, count);
      done += count;
      if (!buffer.hasRemaining()) {
        flush();
      }
    }
  }

  /** The one that is being written. */
  int partition() {
    return partition;
  }

  void endPartition() {
    if (checksum != null) {
      checksums[partition] = checksum.getValue();
      checksum.reset();
    }
    partition++;
  }

  /** Without this call, closing the file loses its tail. */
  void finish(boolean sync) throws IOException {
    flush();
    if (sync) {
      long startNanos = System.nanoTime();
      channel.force(true);
      writeNanos += System.nanoTime() - startNanos;
    }
  }

  private void flush() throws IOException {
    long startNanos = System.nanoTime();
    buffer.flip();
    while (buffer.hasRemaining()) {
      channel.write(buffer);
    }
    buffer.clear();
    writeNanos += System.nanoTime() - startNanos;
  }

  long[] lengths() {
    return lengths;
  }

  /** Empty if there is no checksum. */
  long[] checksums() {
    return checksums;
  }

  long writeNanos() {
    return writeNanos;
  }

  @Override
  public void close() throws IOException {
    IDLE_BUFFERS.add(buffer);
    channel.close();
  }
}
