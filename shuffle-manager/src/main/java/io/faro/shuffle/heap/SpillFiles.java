package io.faro.shuffle.heap;

import io.faro.shuffle.compat.SparkInternals;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.storage.BlockId;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Runs of records on disk, compressed and encrypted as Spark's spills are. They end with the task.
 */
public final class SpillFiles {
  private static final int BUFFER_BYTES = 64 << 10;

  private final SparkEnv env;
  private final Serializer serializer;
  private final TaskContext context;
  private final Counters counters;
  private final List<File> files = new ArrayList<>();
  private final List<InputStream> readers = new ArrayList<>();

  public SpillFiles(SparkEnv env, Serializer serializer, TaskContext context, Counters counters) {
    this.counters = counters;
    this.env = env;
    this.serializer = serializer;
    this.context = context;
    context.addTaskCompletionListener((TaskCompletionListener) ignored -> removeAll());
  }

  /** Writes the records, and returns an iterator that opens the file when it is first used. */
  synchronized <K, C> Iterator<Tuple2<K, C>> write(List<Tuple2<K, C>> records) throws IOException {
    var block = env.blockManager().diskBlockManager().createTempShuffleBlock();
    File file = block._2();
    files.add(file);
    counters.add(Counter.READER_SPILLS, 1);
    try (OutputStream stored = new BufferedOutputStream(new FileOutputStream(file), BUFFER_BYTES);
        SerializationStream out =
            serializer
                .newInstance()
                .serializeStream(env.serializerManager().wrapStream(block._1(), stored))) {
      for (Tuple2<K, C> record : records) {
        out.writeKey(record._1(), SparkInternals.ANY).writeValue(record._2(), SparkInternals.ANY);
      }
    }
    context.taskMetrics().incDiskBytesSpilled(file.length());
    int count = records.size();
    return new Iterator<>() {
      private int left = count;
      private @Nullable DeserializationStream in;

      @Override
      public boolean hasNext() {
        return left > 0;
      }

      @Override
      @SuppressWarnings("unchecked")
      public Tuple2<K, C> next() {
        if (in == null) {
          in = open(block._1(), file);
        }
        Tuple2<K, C> record =
            new Tuple2<>((K) in.readKey(SparkInternals.ANY), (C) in.readValue(SparkInternals.ANY));
        if (--left == 0) {
          in.close();
        }
        return record;
      }
    };
  }

  private synchronized DeserializationStream open(BlockId id, File file) {
    try {
      InputStream stored = new BufferedInputStream(new FileInputStream(file), BUFFER_BYTES);
      readers.add(stored);
      return serializer
          .newInstance()
          .deserializeStream(env.serializerManager().wrapStream(id, stored));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private synchronized void removeAll() {
    readers.forEach(JavaUtils::closeQuietly);
    readers.clear();
    files.forEach(File::delete);
    files.clear();
  }
}
