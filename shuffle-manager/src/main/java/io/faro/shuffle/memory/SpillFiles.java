package io.faro.shuffle.memory;

import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.SpillSettings;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.commons.io.output.CloseShieldOutputStream;
import org.apache.commons.io.output.CountingOutputStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.network.util.LimitedInputStream;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.storage.BlockId;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Runs of records on disk, compressed and encrypted as Spark's spills are. A file is open only
 * while it is being read, and is deleted after its last record.
 */
public final class SpillFiles implements AutoCloseable {
  /** A deserialiser may keep all records of its stream, and a merge has many streams open. */
  private static final long BATCH_BYTES = 1 << 20;

  private record Batch(long offset, long length, long records) {}

  private final SparkEnv env;
  private final Serializer serializer;
  private final SpillSettings settings;
  private final TaskContext context;
  private final Runnable onSpill;
  private final Set<Run<?, ?>> runs = new LinkedHashSet<>();

  private boolean closed;

  public SpillFiles(
      SparkEnv env,
      Serializer serializer,
      SpillSettings settings,
      TaskContext context,
      Runnable onSpill) {
    this.env = env;
    this.serializer = serializer;
    this.settings = settings;
    this.context = context;
    this.onSpill = onSpill;
  }

  /** For a run that comes from the heap, and not from a merge. */
  public void countSpill() {
    onSpill.run();
  }

  /** Writes the records, and returns an iterator that reads them back. */
  public <K, C> Iterator<Tuple2<K, C>> write(Iterator<Tuple2<K, C>> records) throws IOException {
    Run<K, C> run = newRun();
    try (FileOutputStream file = new FileOutputStream(run.file)) {
      OutputStream buffered = new BufferedOutputStream(file, settings.fileBufferBytes());
      while (records.hasNext()) {
        context.killTaskIfInterrupted();
        long offset = run.file.length();
        long count = writeBatch(records, run.id, CloseShieldOutputStream.wrap(buffered));
        buffered.flush();
        run.batches.add(new Batch(offset, run.file.length() - offset, count));
      }
    }
    context.taskMetrics().incDiskBytesSpilled(run.file.length());
    return run;
  }

  /** Writes one stream of the serializer, and returns how many records it holds. */
  private <K, C> long writeBatch(Iterator<Tuple2<K, C>> records, BlockId id, OutputStream file)
      throws IOException {
    long count = 0;
    CountingOutputStream serialized =
        new CountingOutputStream(env.serializerManager().wrapStream(id, file));
    try (SerializationStream out = serializer.newInstance().serializeStream(serialized)) {
      // The first record does not count, because it carries the objects that all of them share.
      long limit = Long.MAX_VALUE;
      do {
        Tuple2<K, C> record = records.next();
        out.writeKey(record._1(), SparkInternals.ANY).writeValue(record._2(), SparkInternals.ANY);
        limit = Math.min(limit, serialized.getByteCount() + BATCH_BYTES);
      } while (++count < settings.batchRecords()
          && serialized.getByteCount() < limit
          && records.hasNext());
    }
    return count;
  }

  private synchronized <K, C> Run<K, C> newRun() throws IOException {
    if (closed) {
      throw new IOException("The task that spills these records has ended");
    }
    var block = env.blockManager().diskBlockManager().createTempLocalBlock();
    Run<K, C> run = new Run<>(block._1(), block._2());
    runs.add(run);
    return run;
  }

  @Override
  public synchronized void close() {
    closed = true;
    List.copyOf(runs).forEach(Run::delete);
  }

  private final class Run<K, C> implements Iterator<Tuple2<K, C>> {
    final BlockId id;
    final File file;
    final ArrayDeque<Batch> batches = new ArrayDeque<>();
    private @Nullable InputStream stored;
    private @Nullable DeserializationStream in;
    private long leftInBatch;

    Run(BlockId id, File file) {
      this.id = id;
      this.file = file;
    }

    @Override
    public boolean hasNext() {
      return leftInBatch > 0 || !batches.isEmpty();
    }

    @Override
    @SuppressWarnings("unchecked")
    public Tuple2<K, C> next() {
      DeserializationStream stream = in != null ? in : open(batches.remove());
      Tuple2<K, C> record =
          new Tuple2<>(
              (K) stream.readKey(SparkInternals.ANY), (C) stream.readValue(SparkInternals.ANY));
      if (--leftInBatch == 0) {
        stream.close();
        in = null;
        if (batches.isEmpty()) {
          delete();
        }
      }
      return record;
    }

    private DeserializationStream open(Batch batch) {
      InputStream bytes;
      synchronized (SpillFiles.this) {
        try {
          FileInputStream whole = new FileInputStream(file);
          stored = whole;
          whole.skipNBytes(batch.offset());
          bytes = new BufferedInputStream(new LimitedInputStream(whole, batch.length()));
        } catch (IOException e) {
          throw SparkInternals.raise(e);
        }
      }
      leftInBatch = batch.records();
      in =
          serializer.newInstance().deserializeStream(env.serializerManager().wrapStream(id, bytes));
      return in;
    }

    void delete() {
      synchronized (SpillFiles.this) {
        JavaUtils.closeQuietly(stored);
        runs.remove(this);
        var unused = file.delete(); // Spark removes what is left when the executor ends.
      }
    }
  }
}
