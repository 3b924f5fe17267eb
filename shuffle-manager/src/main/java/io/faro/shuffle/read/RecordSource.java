package io.faro.shuffle.read;

import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** Records in runs, each run from one decoder. */
interface RecordSource extends AutoCloseable {
  /** The next run, or null after the last. The run before it has been read to its end. */
  scala.collection.@Nullable Iterator<Tuple2<Object, Object>> nextRun();

  @Override
  void close();
}
