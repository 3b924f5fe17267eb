package io.faro.shuffle.format;

import static java.util.Objects.requireNonNull;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Registration;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A type that refers to no other object: a number, a string or an array of primitives. As a key or
 * a value it can skip Kryo's reference table, and the reset of that table, and keep the same bytes.
 */
final class KryoPrimitive {
  /** Kryo writes a class's id plus this, since 0 and 1 stand for null and for a name. */
  static final int ID_BIAS = 2;

  private static final int FIRST_SIGHT = 1;
  private static final Set<Class<?>> TYPES =
      Set.of(
          String.class,
          Long.class,
          Integer.class,
          Short.class,
          Byte.class,
          Character.class,
          Boolean.class,
          Double.class,
          Float.class,
          byte[].class,
          int[].class,
          long[].class,
          float[].class,
          double[].class);

  private final int tag;
  private final boolean tracked;
  private final com.esotericsoftware.kryo.Serializer<Object> serializer;
  private final Class<Object> type;

  @SuppressWarnings("unchecked")
  private KryoPrimitive(Kryo kryo, Registration registration) {
    tag = registration.getId() + ID_BIAS;
    type = registration.getType();
    serializer = registration.getSerializer();
    // Kryo registers a boxed type under its primitive, and tracks neither.
    tracked =
        kryo.getReferences()
            && !type.isPrimitive()
            && kryo.getReferenceResolver().useReferences(type);
  }

  /** Null unless the type is a leaf that is registered with Kryo's own serialiser. */
  static @Nullable KryoPrimitive of(Kryo kryo, @Nullable Registration registration) {
    boolean isLeaf =
        registration != null
            && registration.getId() >= 0
            && (TYPES.contains(registration.getType()) || registration.getType().isPrimitive())
            && registration
                .getSerializer()
                .getClass()
                .getName()
                .startsWith("com.esotericsoftware.kryo.serializers.Default");
    return isLeaf ? new KryoPrimitive(kryo, requireNonNull(registration)) : null;
  }

  void write(Kryo kryo, Output out, Object value) {
    out.writeVarInt(tag, true);
    if (tracked) {
      out.writeVarInt(FIRST_SIGHT, true);
    }
    serializer.write(kryo, out, value);
  }

  /** Reads what follows the class's tag. */
  Object read(Kryo kryo, Input in) {
    if (tracked && in.readVarInt(true) != FIRST_SIGHT) {
      throw new KryoException("A record refers to an object outside itself");
    }
    return serializer.read(kryo, in, type);
  }
}
