package io.faro.shuffle.format;

import com.esotericsoftware.kryo.io.Output;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import scala.Tuple2;

/** The keys and values of Spark's own Kryo serializer. */
final class KryoFormat implements RecordFormat {
  private final Serializer serializer;

  private KryoFormat(Serializer serializer) {
    this.serializer = serializer;
  }

  static Optional<RecordFormat> matching(Serializer serializer) {
    return serializer.getClass() == KryoSerializer.class
        ? Optional.of(new KryoFormat(serializer))
        : Optional.empty();
  }

  @Override
  public boolean storesAnyObjects() {
    return true;
  }

  @Override
  public int rowWords() {
    return 0;
  }

  @Override
  public Encoder newEncoder(Output output) {
    return new PartitioningStream(serializer, output);
  }

  @Override
  public scala.collection.Iterator<Tuple2<Object, Object>> newDecoder(
      InputStream in, Function<IOException, RuntimeException> onDamage) {
    return new KryoDecoder(serializer.newInstance(), in);
  }

  /** One Kryo stream serves all partitions, and is flushed after each record. */
  private static final class PartitioningStream extends OutputStream implements Encoder {
    private final Output output;
    private final KryoEncoder encoder;
    private int partition;
    private long recordBytes;

    PartitioningStream(Serializer serializer, Output output) {
      this.output = output;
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
      output.append(partition, source, from, length);
    }

    @Override
    public void close() {
      encoder.close();
    }
  }
}
