package io.faro.moe.model;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.CharConversionException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.Function;

/** Reads a checkpoint's JSON objects, within a size limit. */
final class Json {
  /** The largest models' lists of tensors have about a third of this. */
  static final int MAX_BYTES = 32 << 20;

  /** Python writes a bare Infinity or NaN. */
  private static final JsonMapper MAPPER =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  private Json() {}

  /** A whole file of text, which someone may have edited. */
  static JsonNode readFile(ModelFiles files, String name, long size) throws IOException {
    return read(
        files,
        name,
        0,
        size,
        how ->
            new IOException(
                "%s in %s cannot be read: %s. Correct the file; JSON allows no comments or trailing commas"
                    .formatted(name, files, how)));
  }

  /** The header of a binary file. */
  static JsonNode readHeader(ModelFiles files, String name, long offset, long length)
      throws IOException {
    return read(files, name, offset, length, how -> damaged(files, name, how));
  }

  private static JsonNode read(
      ModelFiles files,
      String name,
      long offset,
      long length,
      Function<String, IOException> refusal)
      throws IOException {
    if (length < 0 || length > MAX_BYTES) {
      throw refusal.apply(
          "its JSON claims %s bytes, and the limit is %s"
              .formatted(Long.toUnsignedString(length), MAX_BYTES));
    }
    byte[] text = new byte[(int) length];
    files.read(name, offset, ByteBuffer.wrap(text));
    JsonNode parsed;
    try {
      parsed = MAPPER.readTree(text);
    } catch (JsonProcessingException | CharConversionException e) {
      JsonLocation place =
          e instanceof JsonProcessingException located ? located.getLocation() : null;
      IOException refused =
          refusal.apply(
              "its JSON is not valid"
                  + (place == null
                      ? ""
                      : " at line " + place.getLineNr() + ", column " + place.getColumnNr()));
      refused.initCause(e);
      throw refused;
    }
    if (!parsed.isObject()) {
      throw refusal.apply("its JSON is not an object");
    }
    return parsed;
  }

  static IOException damaged(ModelFiles files, String name, String how) {
    return new IOException(
        name + " in " + files + " is damaged: " + how + ". Download or copy it again");
  }
}
