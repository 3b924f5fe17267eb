package io.faro.shuffle.read;

import io.faro.spark.compat.ScalaCollections;
import java.util.Collections;
import java.util.NoSuchElementException;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.AbstractIterator;

/** All of a reader's records, source after source. It counts them, and ends with its task. */
final class RecordIterator extends AbstractIterator<Tuple2<Object, Object>> {
  private static final int RECORDS_PER_REPORT = 4096;

  private final Supplier<@Nullable BlockDecoder> sources;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;
  private final Runnable onEnd;
  private @Nullable BlockDecoder source;
  private scala.collection.Iterator<Tuple2<Object, Object>> run =
      ScalaCollections.iterator(Collections.emptyIterator());
  private int unreported;
  private boolean ended;

  /** {@code sources} gives null after the last one. */
  RecordIterator(
      Supplier<@Nullable BlockDecoder> sources,
      TaskContext context,
      ShuffleReadMetricsReporter metrics,
      Runnable onEnd) {
    this.sources = sources;
    this.context = context;
    this.metrics = metrics;
    this.onEnd = onEnd;
  }

  @Override
  public boolean hasNext() {
    context.killTaskIfInterrupted();
    return run.hasNext() || advance();
  }

  @Override
  public Tuple2<Object, Object> next() {
    if (!run.hasNext() && !advance()) {
      throw new NoSuchElementException();
    }
    if (++unreported == RECORDS_PER_REPORT) {
      reportRecords();
    }
    return run.next();
  }

  private boolean advance() {
    while (!ended) {
      var next = source == null ? null : source.nextRun();
      if (next != null) {
        run = next;
        if (next.hasNext()) {
          return true;
        }
      } else {
        source = sources.get();
        if (source == null) {
          ended = true;
          run = ScalaCollections.iterator(Collections.emptyIterator());
          onEnd.run();
        }
      }
    }
    return false;
  }

  void reportRecords() {
    metrics.incRecordsRead(unreported);
    unreported = 0;
  }
}
