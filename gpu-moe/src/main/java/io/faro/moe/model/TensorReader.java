package io.faro.moe.model;

import io.faro.moe.backend.Encoding;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;

/** Reads tensors of one checkpoint. It opens each file once, which on S3 is a round trip. */
public final class TensorReader implements Closeable {
  private static final int CHUNK_VALUES = 1 << 20;

  /** Takes a part of a tensor, whose first value is the {@code first} of the whole. */
  public interface Sink {
    void accept(long first, ByteBuffer values) throws IOException;
  }

  private final Map<String, ModelFiles.Reader> opened = new HashMap<>();
  private final ByteBuffer stored = chunk();
  private final ByteBuffer converted = chunk();

  private static ByteBuffer chunk() {
    return ByteBuffer.allocate(CHUNK_VALUES * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Reads in bounded parts, each valid only until the next. */
  public void read(Tensor tensor, Encoding wanted, Sink sink) throws IOException {
    ModelFiles.Reader file = opened.get(tensor.file());
    if (file == null) {
      file = tensor.files().open(tensor.file());
      opened.put(tensor.file(), file);
    }
    Encoding type = tensor.type();
    for (long first = 0; first < tensor.values(); first += CHUNK_VALUES) {
      int count = (int) Math.min(CHUNK_VALUES, tensor.values() - first);
      file.read(tensor.offset() + first * type.bytes, stored.clear().limit(count * type.bytes));
      converted.clear().limit(count * wanted.bytes);
      for (int i = 0; wanted != type && i < count; i++) {
        wanted.put(converted, i * wanted.bytes, type.get(stored, i * type.bytes));
      }
      sink.accept(first, wanted == type ? stored.rewind() : converted);
    }
  }

  @Override
  public void close() throws IOException {
    for (ModelFiles.Reader file : opened.values()) {
      file.close();
    }
  }
}
