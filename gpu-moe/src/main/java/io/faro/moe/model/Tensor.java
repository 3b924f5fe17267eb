package io.faro.moe.model;

import io.faro.moe.backend.Encoding;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** A tensor whose bytes are known to be in its file, from {@code offset} on. */
public record Tensor(ModelFiles files, String file, long offset, Encoding type, List<Long> shape) {
  private static final int CHUNK_VALUES = 1 << 20;

  /** Takes a part of a tensor, whose first value is the {@code first} of the whole. */
  public interface Sink {
    void accept(long first, ByteBuffer values) throws IOException;
  }

  public long values() {
    return shape.stream().reduce(1L, (a, b) -> a * b);
  }

  /** The part with this first index. */
  Tensor at(int index) {
    return new Tensor(
        files,
        file,
        offset + index * (values() / shape.get(0)) * type.bytes,
        type,
        shape.subList(1, shape.size()));
  }

  /** Reads it in bounded parts, each valid only until the next. */
  public void read(Encoding wanted, Sink sink) throws IOException {
    int most = (int) Math.min(CHUNK_VALUES, values());
    ByteBuffer stored = ByteBuffer.allocate(most * type.bytes).order(ByteOrder.LITTLE_ENDIAN);
    ByteBuffer converted =
        wanted == type
            ? stored
            : ByteBuffer.allocate(most * wanted.bytes).order(ByteOrder.LITTLE_ENDIAN);
    for (long first = 0; first < values(); first += most) {
      int count = (int) Math.min(most, values() - first);
      files.read(file, offset + first * type.bytes, stored.clear().limit(count * type.bytes));
      converted.clear().limit(count * wanted.bytes);
      for (int i = 0; wanted != type && i < count; i++) {
        wanted.put(converted, i * wanted.bytes, type.get(stored, i * type.bytes));
      }
      sink.accept(first, converted);
    }
  }

  public float[] toFloats() throws IOException {
    float[] all = new float[Math.toIntExact(values())];
    read(
        Encoding.FP32,
        (first, part) ->
            part.asFloatBuffer().get(all, (int) first, part.remaining() / Float.BYTES));
    return all;
  }
}
