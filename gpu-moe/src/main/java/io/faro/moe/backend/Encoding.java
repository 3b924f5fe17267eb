package io.faro.moe.backend;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Floating-point formats. Conversions round to the nearest value, and ties to the even one, as
 * CUDA's do.
 */
public enum Encoding {
  BF16(2),
  FP16(2),
  FP32(4),
  /** E4M3, which has no infinity: larger values become the largest. */
  FP8(1);

  public static final float FP8_MAX = 448;

  public final int bytes;

  Encoding(int bytes) {
    this.bytes = bytes;
  }

  /** {@code at} is in bytes, and the buffer must be little-endian. */
  public float get(ByteBuffer in, int at) {
    return switch (this) {
      case FP32 -> in.getFloat(at);
      case BF16 -> Float.intBitsToFloat(in.getShort(at) << 16);
      case FP16 -> {
        int bits = in.getShort(at);
        float magnitude =
            (bits & 0x7C00) != 0x7C00
                ? widen(bits & 0x7FFF, 10, 15)
                : (bits & 0x3FF) == 0 ? Float.POSITIVE_INFINITY : Float.NaN;
        yield bits < 0 ? -magnitude : magnitude;
      }
      case FP8 -> {
        int bits = in.get(at);
        float magnitude = (bits & 0x7F) == 0x7F ? Float.NaN : widen(bits & 0x7F, 3, 7);
        yield bits < 0 ? -magnitude : magnitude;
      }
    };
  }

  public void put(ByteBuffer out, int at, float value) {
    int bits = Float.floatToRawIntBits(value);
    boolean nan = Float.isNaN(value);
    switch (this) {
      case FP32 -> out.putFloat(at, value);
      case BF16 -> out.putShort(at, toBf16(value));
      case FP16 ->
          out.putShort(
              at,
              (short)
                  (nan
                      ? 0x7FFF
                      : ((bits >>> 31) << 15) | narrow(Math.min(Math.abs(value), 65536f), 10, 15)));
      case FP8 ->
          out.put(
              at,
              (byte)
                  (nan
                      ? 0x7F
                      : ((bits >>> 31) << 7) | narrow(Math.min(Math.abs(value), FP8_MAX), 3, 7)));
    }
  }

  /** All values of a little-endian buffer. The common types are copied in bulk. */
  public float[] getAll(ByteBuffer in) {
    float[] values = new float[in.capacity() / bytes];
    if (this == FP32) {
      in.asFloatBuffer().get(0, values);
    } else if (this == BF16) {
      short[] halves = new short[values.length];
      in.asShortBuffer().get(0, halves);
      for (int i = 0; i < values.length; i++) {
        values[i] = Float.intBitsToFloat(halves[i] << 16);
      }
    } else {
      for (int i = 0; i < values.length; i++) {
        values[i] = get(in, i * bytes);
      }
    }
    return values;
  }

  public void putAll(ByteBuffer out, int at, float[] values) {
    ByteBuffer target = out.slice(at, values.length * bytes).order(ByteOrder.LITTLE_ENDIAN);
    if (this == FP32) {
      target.asFloatBuffer().put(values);
    } else if (this == BF16) {
      short[] halves = new short[values.length];
      for (int i = 0; i < values.length; i++) {
        halves[i] = toBf16(values[i]);
      }
      target.asShortBuffer().put(halves);
    } else {
      for (int i = 0; i < values.length; i++) {
        put(target, i * bytes, values[i]);
      }
    }
  }

  private static short toBf16(float value) {
    int bits = Float.floatToRawIntBits(value);
    return (short) (Float.isNaN(value) ? 0x7FFF : (bits + 0x7FFF + ((bits >>> 16) & 1)) >>> 16);
  }

  private static float widen(int bits, int fractionBits, int bias) {
    int exponent = Math.max(1, bits >>> fractionBits);
    return Math.scalb(
        (float) (bits - ((exponent - 1) << fractionBits)), exponent - bias - fractionBits);
  }

  /** A significand that rounds up to 2 carries into the exponent by itself. */
  private static int narrow(float magnitude, int fractionBits, int bias) {
    int exponent = Math.max(1, Math.getExponent(magnitude) + bias);
    return ((exponent - 1) << fractionBits)
        + (int) Math.rint(Math.scalb(magnitude, bias + fractionBits - exponent));
  }
}
