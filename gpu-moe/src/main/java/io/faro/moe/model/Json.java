package io.faro.moe.model;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Reads a checkpoint's JSON objects, within a size limit. */
final class Json {
  /** The largest models' lists of tensors have about a third of this. */
  static final int MAX_BYTES = 32 << 20;

  private static final JsonMapper MAPPER =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  private Json() {}

  static JsonNode read(ModelFiles files, String name, long offset, long length) throws IOException {
    if (length < 0 || length > MAX_BYTES) {
      throw damaged(
          files,
          name,
          "its JSON claims "
              + Long.toUnsignedString(length)
              + " bytes, and the limit is "
              + MAX_BYTES);
    }
    byte[] text = new byte[(int) length];
    files.read(name, offset, ByteBuffer.wrap(text));
    JsonNode parsed;
    try {
      parsed = MAPPER.readTree(text);
    } catch (JsonProcessingException | java.io.CharConversionException e) {
      throw new IOException(damaged(files, name, "its JSON is not valid").getMessage(), e);
    }
    if (!parsed.isObject()) {
      throw damaged(files, name, "its JSON is not an object");
    }
    return parsed;
  }

  static IOException damaged(ModelFiles files, String name, String how) {
    return new IOException(
        name + " in " + files + " is damaged: " + how + ". Download or copy it again");
  }
}
