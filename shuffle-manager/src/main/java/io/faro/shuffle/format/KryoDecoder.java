package io.faro.shuffle.format;

import static java.util.Objects.requireNonNull;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.UnsafeInput;
import io.faro.spark.compat.SparkInternals;
import java.io.InputStream;
import java.util.NoSuchElementException;
import org.apache.spark.serializer.KryoSerializerInstance;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.AbstractIterator;

/** Reads the records of Spark's Kryo stream. A record cut short is an error, not the end. */
public final class KryoDecoder extends AbstractIterator<Tuple2<Object, Object>> {
  private static final int BUFFER_BYTES = 64 << 10;
  private static final int ONE_BYTE_TAGS = 128;

  private final KryoSerializerInstance instance;
  private final Input in;
  private final @Nullable KryoPrimitive[] leaves = new KryoPrimitive[ONE_BYTE_TAGS];
  private final boolean[] examined = new boolean[ONE_BYTE_TAGS];
  private @Nullable Kryo kryo;

  public KryoDecoder(SerializerInstance instance, InputStream source) {
    this.instance = (KryoSerializerInstance) instance;
    kryo = this.instance.borrowKryo();
    in =
        SparkInternals.usesUnsafeStreams(this.instance)
            ? new UnsafeInput(source, BUFFER_BYTES)
            : new Input(source, BUFFER_BYTES);
  }

  @Override
  public boolean hasNext() {
    if (kryo != null && in.position() == in.limit() && in.eof()) {
      instance.releaseKryo(kryo);
      kryo = null;
    }
    return kryo != null;
  }

  @Override
  public Tuple2<Object, Object> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    Kryo borrowed = requireNonNull(kryo);
    return new Tuple2<>(read(borrowed), read(borrowed));
  }

  private Object read(Kryo borrowed) {
    int tag = in.position() < in.limit() ? in.getBuffer()[in.position()] : -1;
    if (tag >= KryoPrimitive.ID_BIAS) {
      if (!examined[tag]) {
        examined[tag] = true;
        leaves[tag] =
            KryoPrimitive.of(borrowed, borrowed.getRegistration(tag - KryoPrimitive.ID_BIAS));
      }
      KryoPrimitive leaf = leaves[tag];
      if (leaf != null) {
        in.setPosition(in.position() + 1);
        return leaf.read(borrowed, in);
      }
    }
    return borrowed.readClassAndObject(in);
  }
}
