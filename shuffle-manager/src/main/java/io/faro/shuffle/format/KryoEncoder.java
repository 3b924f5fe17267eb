package io.faro.shuffle.format;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.io.UnsafeOutput;
import io.faro.spark.compat.SparkInternals;
import java.io.OutputStream;
import org.apache.spark.serializer.KryoSerializerInstance;
import org.apache.spark.serializer.Serializer;
import org.jspecify.annotations.Nullable;

/** Writes records with the same bytes as Spark's Kryo stream. */
public final class KryoEncoder implements AutoCloseable {
  private final KryoSerializerInstance instance;
  private final Kryo kryo;
  private final Output out;
  private final Slot keys = new Slot();
  private final Slot values = new Slot();

  public KryoEncoder(Serializer serializer, OutputStream target) {
    instance = (KryoSerializerInstance) serializer.newInstance();
    kryo = instance.borrowKryo();
    out =
        SparkInternals.usesUnsafeStreams(instance) ? new UnsafeOutput(target) : new Output(target);
  }

  /** All of the record has reached the target when this returns. */
  public void write(@Nullable Object key, @Nullable Object value) {
    keys.write(key);
    values.write(value);
    out.flush();
  }

  @Override
  public void close() {
    instance.releaseKryo(kryo);
  }

  /** Remembers the last class that it saw, which is nearly always the next one too. */
  private final class Slot {
    private Class<?> type = Void.class;
    private @Nullable KryoPrimitive leaf;

    void write(@Nullable Object object) {
      if (object != null && object.getClass() != type) {
        type = object.getClass();
        leaf = KryoPrimitive.of(kryo, kryo.getClassResolver().getRegistration(type));
      }
      if (object == null || leaf == null) {
        kryo.writeClassAndObject(out, object);
      } else {
        leaf.write(kryo, out, object);
      }
    }
  }
}
