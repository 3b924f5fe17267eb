package io.faro.shuffle.read;

import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;

/**
 * What a reader returns. It ends if the task is killed. After the last record it frees the reader
 * and forgets it, because operators keep their inputs until the task ends.
 */
final class ClosingIterator<T> extends AbstractIterator<T> {
  private final TaskContext context;
  private final ReaderResources resources;
  private scala.collection.@Nullable Iterator<T> records;

  ClosingIterator(
      scala.collection.Iterator<T> records, TaskContext context, ReaderResources resources) {
    this.records = records;
    this.context = context;
    this.resources = resources;
  }

  @Override
  public boolean hasNext() {
    context.killTaskIfInterrupted();
    if (records != null && !records.hasNext()) {
      records = null;
      resources.close();
    }
    return records != null;
  }

  @Override
  public T next() {
    if (records == null) {
      throw new NoSuchElementException();
    }
    return records.next();
  }
}
