package io.faro.shuffle.write;

import io.faro.shuffle.compat.RowFormat;
import io.faro.shuffle.format.KryoEncoder;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** Serialises records into their partitions' buffers. */
sealed interface RecordAppender extends AutoCloseable {
  static RecordAppender of(Serializer serializer, PartitionBuffers buffers) {
    return RowFormat.isUsedBy(serializer)
        ? new Rows(RowFormat.of(serializer), buffers)
        : new KryoRecords(serializer, buffers);
  }

  /** Returns the record's size. */
  long append(int partition, Object key, Object value) throws IOException;

  @Override
  void close();

  /** Copies a row's bytes as they are. */
  final class Rows implements RecordAppender {
    private final RowFormat format;
    private final PartitionBuffers buffers;
    private long rowBytes;

    private Rows(RowFormat format, PartitionBuffers buffers) {
      this.format = format;
      this.buffers = buffers;
    }

    @Override
    public long append(int partition, Object key, Object value) throws IOException {
      UnsafeRow row = (UnsafeRow) value;
      rowBytes += row.getSizeInBytes();
      buffers.appendSized(
          partition, row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
      return row.getSizeInBytes();
    }

    @Override
    public void close() {
      format.addDataSize(rowBytes);
    }
  }

  /** One Kryo stream serves all partitions, and is flushed after each record. */
  final class KryoRecords extends OutputStream implements RecordAppender {
    private final PartitionBuffers buffers;
    private final KryoEncoder encoder;
    private int partition;
    private long recordBytes;

    private KryoRecords(Serializer serializer, PartitionBuffers buffers) {
      this.buffers = buffers;
      encoder = new KryoEncoder(serializer, this);
    }

    @Override
    public long append(int partition, Object key, Object value) {
      this.partition = partition;
      recordBytes = 0;
      encoder.write(key, value);
      return recordBytes;
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] source, int from, int length) throws IOException {
      recordBytes += length;
      buffers.append(partition, source, from, length);
    }

    @Override
    public void close() {
      encoder.close();
    }
  }
}
