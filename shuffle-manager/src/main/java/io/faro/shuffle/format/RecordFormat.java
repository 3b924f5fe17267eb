package io.faro.shuffle.format;

import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.serializer.Serializer;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The bytes that one of Spark's serializers gives records, written and read without its layers of
 * streams. Each record must stand alone, so that records can be moved and blocks joined.
 *
 * <p>To add a format, implement this and list it in {@link #of}. The writer and the reader need no
 * change.
 */
public interface RecordFormat {
  /** Where an encoder puts the bytes of each partition. */
  interface Output {
    /** Appends a record, or a part of a large one. */
    void append(int partition, byte[] source, int from, int length) throws IOException;

    /** Appends a big-endian length, and then that many bytes from an address as Spark gives it. */
    void appendSized(int partition, @Nullable Object base, long offset, int length)
        throws IOException;
  }

  /** Writes the records of one map task. */
  interface Encoder extends AutoCloseable {
    /** All of the record has reached the output when this returns its size. */
    long append(int partition, Object key, Object value) throws IOException;

    @Override
    void close();
  }

  /** The format that gives the same bytes as this serializer, if Faro has one. */
  static Optional<RecordFormat> of(Serializer serializer) {
    return serializer.supportsRelocationOfSerializedObjects()
        ? RowFormat.matching(serializer).or(() -> KryoFormat.matching(serializer))
        : Optional.empty();
  }

  /** Whether keys are stored and any value can be, as a map-side combine needs. */
  boolean storesAnyObjects();

  /** The words that each record has after its length, if records are rows. Otherwise 0. */
  int rowWords();

  Encoder newEncoder(Output output);

  /** {@code onDamage} turns the cause into the exception to throw, if the bytes are no records. */
  scala.collection.Iterator<Tuple2<Object, Object>> newDecoder(
      InputStream in, Function<IOException, RuntimeException> onDamage);
}
