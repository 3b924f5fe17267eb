package io.faro.sql.rows;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.commons.io.IOUtils;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.storage.TempLocalBlockId;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** A spill file, compressed and encrypted as Spark's are. It is written, and then read once. */
public final class RowFile implements RowSource, Closeable {
  private final SparkEnv env = SparkEnv.get();
  private final TaskContext task;
  private final scala.Tuple2<TempLocalBlockId, File> file;
  private long blocks;
  private @Nullable DataOutputStream out;
  private @Nullable DataInputStream in;

  RowFile(TaskContext task) {
    this.task = task;
    file = env.blockManager().diskBlockManager().createTempLocalBlock();
  }

  public void write(RowBlock block) throws IOException {
    task.killTaskIfInterrupted();
    if (out == null) {
      out =
          new DataOutputStream(
              env.serializerManager()
                  .wrapStream(
                      file._1(), new BufferedOutputStream(new FileOutputStream(file._2()))));
    }
    out.writeInt(block.used());
    byte[] bytes = piece(block.used());
    for (int at = 0; at < block.used(); at += bytes.length / Long.BYTES) {
      int length = (int) Math.min(bytes.length, (long) Long.BYTES * (block.used() - at));
      Platform.copyMemory(
          block.words(), Words.offset(at), bytes, Platform.BYTE_ARRAY_OFFSET, length);
      out.write(bytes, 0, length);
    }
    blocks++;
  }

  private static byte[] piece(int words) {
    return new byte[Long.BYTES * Math.min(words, 1 << 10)];
  }

  public void writeAll(RowSource rows) throws IOException {
    for (RowBlock block = new RowBlock(); rows.refill(block); ) {
      write(block);
    }
  }

  /** Frees the file's descriptor and buffers until it is read. */
  public RowFile finish() throws IOException {
    if (out != null) {
      out.close();
      out = null;
      task.taskMetrics().incDiskBytesSpilled(file._2().length());
    }
    return this;
  }

  @Override
  public boolean addTo(RowBlock block) {
    task.killTaskIfInterrupted();
    try {
      if (blocks == 0) {
        close();
        return false;
      }
      read(block);
      blocks--;
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read the spill file " + file._2(), e);
    }
  }

  private void read(RowBlock block) throws IOException {
    if (in == null) {
      in =
          new DataInputStream(
              env.serializerManager()
                  .wrapStream(file._1(), new BufferedInputStream(new FileInputStream(file._2()))));
    }
    int words = in.readInt();
    if (words <= 0 || words > Integer.MAX_VALUE / Long.BYTES) {
      throw new IOException("It is damaged");
    }
    int start = block.reserve(words);
    byte[] bytes = piece(words);
    for (int at = 0; at < words; at += bytes.length / Long.BYTES) {
      int length = (int) Math.min(bytes.length, (long) Long.BYTES * (words - at));
      in.readFully(bytes, 0, length);
      Platform.copyMemory(
          bytes, Platform.BYTE_ARRAY_OFFSET, block.words(), Words.offset(start + at), length);
    }
    for (int row = start + 1;
        row <= start + words;
        row += 1 + RowBlock.length(block.words(), row)) {
      block.list(row);
    }
  }

  /** Deletes the file. */
  @Override
  public void close() {
    IOUtils.closeQuietly(in, out);
    in = null;
    out = null;
    var unused = file._2().delete();
  }
}
