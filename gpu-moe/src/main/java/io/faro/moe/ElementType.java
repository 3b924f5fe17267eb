package io.faro.moe;

import io.faro.moe.backend.Encoding;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The type of a token's values. */
public enum ElementType {
  BF16(Encoding.BF16),
  FP16(Encoding.FP16),
  FP32(Encoding.FP32),

  /** E4M3. Only dispatched rows have it; see {@link MoeConfig#withFp8Dispatch}. */
  FP8(Encoding.FP8);

  final Encoding encoding;

  ElementType(Encoding encoding) {
    this.encoding = encoding;
  }

  public int bytes() {
    return encoding.bytes;
  }

  /** The values as the device stores them, rounded to the nearest. */
  public ByteBuffer encode(float... values) {
    ByteBuffer bytes =
        ByteBuffer.allocate(Math.multiplyExact(values.length, bytes()))
            .order(ByteOrder.LITTLE_ENDIAN);
    encoding.putAll(bytes, 0, values);
    return bytes;
  }

  /** The values in what remains of {@code bytes}. */
  public float[] decode(ByteBuffer bytes) {
    return encoding.getAll(bytes.slice().order(ByteOrder.LITTLE_ENDIAN));
  }
}
