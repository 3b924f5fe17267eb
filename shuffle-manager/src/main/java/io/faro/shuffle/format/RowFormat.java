package io.faro.shuffle.format;

import com.esotericsoftware.kryo.io.Output;
import io.faro.spark.compat.RowSerializerFields;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import scala.Tuple2;

/** Spark SQL's rows. A record is a big-endian length and then the row's own bytes, with no key. */
final class RowFormat implements RecordFormat {
  private final RowSerializerFields serializer;

  private RowFormat(RowSerializerFields serializer) {
    this.serializer = serializer;
  }

  static Optional<RecordFormat> matching(Serializer serializer) {
    return RowSerializerFields.isUsedBy(serializer)
        ? Optional.of(new RowFormat(RowSerializerFields.of(serializer)))
        : Optional.empty();
  }

  @Override
  public boolean storesAnyObjects() {
    return false;
  }

  @Override
  public int rowWords() {
    return UnsafeRow.calculateBitSetWidthInBytes(serializer.fields()) / Long.BYTES
        + serializer.fields();
  }

  @Override
  public Encoder newEncoder(Output output) {
    return new Encoder() {
      private long rowBytes;

      @Override
      public long append(int partition, Object key, Object value) throws IOException {
        UnsafeRow row = (UnsafeRow) value;
        rowBytes += row.getSizeInBytes();
        output.appendSized(
            partition, row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
        return row.getSizeInBytes();
      }

      @Override
      public void close() {
        serializer.addDataSize(rowBytes);
      }
    };
  }

  @Override
  public scala.collection.Iterator<Tuple2<Object, Object>> newDecoder(
      InputStream in, Function<IOException, RuntimeException> onDamage) {
    return new RowDecoder(serializer.fields(), in, onDamage);
  }
}
