package io.faro.moe.model;

import com.fasterxml.jackson.databind.JsonNode;
import io.faro.moe.backend.Encoding;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/**
 * One safetensors file: a little-endian length, a JSON header of that length, and the tensors'
 * bytes. An entry is checked when it is asked for, so those of other types do no harm.
 */
public final class Safetensors {
  private static final Map<String, Encoding> TYPES =
      Map.of("BF16", Encoding.BF16, "F16", Encoding.FP16, "F32", Encoding.FP32);
  private static final String GIT_LFS_POINTER = "version ";

  private final ModelFiles files;
  private final String name;
  private final JsonNode header;
  private final long dataStart;
  private final long dataBytes;

  public Safetensors(ModelFiles files, String name) throws IOException {
    this.files = files;
    this.name = name;
    long size = files.size(name);
    if (size < 0) {
      throw new IOException(
          files + " has no " + name + ". Faro needs the whole checkpoint, in safetensors form");
    } else if (size < Long.BYTES) {
      throw damaged("it has only " + size + " bytes");
    }
    byte[] start = new byte[Long.BYTES];
    files.read(name, 0, ByteBuffer.wrap(start));
    if (new String(start, StandardCharsets.ISO_8859_1).equals(GIT_LFS_POINTER)) {
      throw new IOException(
          name + " in " + files + " is only a Git LFS pointer. Run git lfs pull there");
    }
    long headerBytes = ByteBuffer.wrap(start).order(ByteOrder.LITTLE_ENDIAN).getLong();
    if (headerBytes <= Json.MAX_BYTES && headerBytes > size - Long.BYTES) {
      throw damaged("it is cut short in its header");
    }
    header = Json.readHeader(files, name, Long.BYTES, headerBytes);
    dataStart = Long.BYTES + headerBytes;
    dataBytes = size - dataStart;
    for (JsonNode entry : header) {
      long end = entry.path("data_offsets").path(1).asLong();
      if (end > dataBytes) {
        throw damaged(
            "it is cut short, with " + dataBytes + " bytes of data where a tensor ends at " + end);
      }
    }
  }

  Iterator<String> names() {
    return header.fieldNames();
  }

  boolean has(String tensor) {
    return header.has(tensor);
  }

  public Tensor get(String tensor) throws IOException {
    JsonNode entry = header.get(tensor);
    if (entry == null) {
      throw damaged("it has no tensor " + tensor);
    }
    Encoding type = TYPES.get(entry.path("dtype").asText());
    if (type == null) {
      throw new IOException(
          "%s in %s has the type %s. Use a checkpoint in BF16, F16 or F32"
              .formatted(tensor, files, entry.path("dtype")));
    }
    List<Long> shape = naturals(tensor, entry.path("shape"));
    List<Long> span = naturals(tensor, entry.path("data_offsets"));
    BigInteger bytes =
        shape.stream()
            .map(BigInteger::valueOf)
            .reduce(BigInteger.valueOf(type.bytes), BigInteger::multiply);
    if (span.size() != 2 || !bytes.equals(BigInteger.valueOf(span.get(1) - span.get(0)))) {
      throw damaged(
          tensor + " has the shape " + shape + ", which does not fit the offsets " + span);
    }
    return new Tensor(files, name, dataStart + span.get(0), type, shape);
  }

  private List<Long> naturals(String tensor, JsonNode array) throws IOException {
    List<Long> numbers = new ArrayList<>();
    for (JsonNode number : array) {
      numbers.add(number.isIntegralNumber() && number.canConvertToLong() ? number.asLong() : -1);
    }
    if (!array.isArray() || numbers.size() > 8 || numbers.stream().anyMatch(number -> number < 0)) {
      throw damaged("the entry of " + tensor + " is malformed");
    }
    return List.copyOf(numbers);
  }

  private IOException damaged(String how) {
    return Json.damaged(files, name, how);
  }
}
