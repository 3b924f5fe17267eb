package io.faro.moe.model;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** A checkpoint's tensors by name, in one file or many. A file is opened when first needed. */
final class Shards {
  private static final String SINGLE = "model.safetensors";
  private static final String INDEX = SINGLE + ".index.json";

  private final ModelFiles files;
  private final @Nullable JsonNode index;
  private final Map<String, Safetensors> opened = new HashMap<>();
  private final Set<String> taken = new HashSet<>();

  Shards(ModelFiles files) throws IOException {
    this.files = files;
    long indexBytes = files.size(SINGLE) >= 0 ? -1 : files.size(INDEX);
    index = indexBytes < 0 ? null : Json.readFile(files, INDEX, indexBytes).path("weight_map");
  }

  boolean has(String tensor) throws IOException {
    return index != null ? index.has(tensor) : open(SINGLE).has(tensor);
  }

  /** Refuses the first tensor below a prefix that nobody has asked for. */
  void requireAllTaken(String prefix) throws IOException {
    for (Iterator<String> names = index != null ? index.fieldNames() : open(SINGLE).names();
        names.hasNext(); ) {
      String name = names.next();
      if (name.startsWith(prefix) && !taken.contains(name)) {
        throw new IOException(
            "%s has the tensor %s, which Faro's layer would leave out. %s"
                .formatted(files, TextNode.valueOf(name), Architecture.WHOLE_MODELS));
      }
    }
  }

  /** Refuses a tensor that is missing or has another shape. */
  Tensor get(String name, long... shape) throws IOException {
    if (!has(name)) {
      throw new IOException(
          files + " has no tensor " + name + ". Check that config.json belongs to these weights");
    }
    String file = index == null ? SINGLE : index.path(name).asText();
    if (!file.matches("[\\w][\\w.+ -]*")) {
      throw Json.damaged(files, INDEX, "it places " + name + " outside the folder");
    }
    Tensor tensor = open(file).get(name);
    taken.add(name);
    if (!tensor.shape().equals(LongStream.of(shape).boxed().toList())) {
      throw new IOException(
          "%s in %s has the shape %s, but config.json calls for %s"
              .formatted(name, files, tensor.shape(), Arrays.toString(shape)));
    }
    return tensor;
  }

  private Safetensors open(String file) throws IOException {
    Safetensors shard = opened.get(file);
    if (shard == null) {
      shard = new Safetensors(files, file);
      opened.put(file, shard);
    }
    return shard;
  }
}
