package io.faro.moe.model;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.List;

/**
 * What {@code config.json} says of an MoE block.
 *
 * @param inner the width inside an expert
 * @param sharedInner the same for the expert that all tokens pass, or 0 if there is none
 * @param normalise whether the chosen experts' weights add up to 1
 */
public record Architecture(
    String family,
    int layers,
    int hidden,
    int experts,
    int topK,
    int inner,
    int sharedInner,
    boolean normalise) {
  static final String WHOLE_MODELS =
      "faro_moe.embed and faro_moe.torch run such a model with its own code";

  private static final String FILE = "config.json";
  private static final List<String> FAMILIES =
      List.of("mixtral", "qwen2_moe", "qwen3_moe", "olmoe", "granitemoe");
  private static final int MAX_NUMBER = 1 << 20;

  /** Two of them in fp32 must stay below 2^31 bytes. */
  private static final long MAX_MATRIX_VALUES = (1 << 28) - 1;

  static Architecture read(ModelFiles files) throws IOException {
    long size = files.size(FILE);
    if (size < 0 && !files.folderExists()) {
      throw new FileNotFoundException(
          "There is no such folder: "
              + files
              + ". Name the folder of a Hugging Face checkpoint; download a model of the Hub first");
    } else if (size < 0) {
      throw new IOException(
          files + " has no " + FILE + ". Name the folder of a Hugging Face checkpoint");
    }
    JsonNode config = Json.readFile(files, FILE, size);
    String where = FILE + " in " + files;
    String family = config.path("model_type").asText();
    if (!FAMILIES.contains(family)) {
      throw new IOException(
          "%s has the model_type %s, and Faro knows %s. %s"
              .formatted(where, config.get("model_type"), FAMILIES, WHOLE_MODELS));
    } else if (!config.path("hidden_act").asText("silu").matches("silu|swish")) {
      throw new IOException(
          "%s has the hidden_act %s, and Faro's experts have only silu"
              .formatted(where, config.get("hidden_act")));
    } else if (config.hasNonNull("quantization_config")) {
      throw new IOException(
          where + " is of a quantised model. Use a checkpoint in BF16, F16 or F32");
    }
    RouterSettings.requireKnown(config, family, where);
    Architecture found =
        new Architecture(
            family,
            number(config, "num_hidden_layers", where),
            number(config, "hidden_size", where),
            number(
                config,
                config.has("num_local_experts") ? "num_local_experts" : "num_experts",
                where),
            number(config, "num_experts_per_tok", where),
            number(
                config,
                family.startsWith("qwen") ? "moe_intermediate_size" : "intermediate_size",
                where),
            family.equals("qwen2_moe")
                ? number(config, "shared_expert_intermediate_size", where)
                : 0,
            // Granite's softmax over the chosen experts is the same thing.
            family.matches("mixtral|granitemoe") || config.path("norm_topk_prob").asBoolean());
    if ((long) found.hidden * Math.max(found.inner, found.sharedInner) > MAX_MATRIX_VALUES) {
      throw new IOException(
          "%s calls for matrices of more than %s values, which is Faro's limit"
              .formatted(where, MAX_MATRIX_VALUES));
    }
    return found;
  }

  private static int number(JsonNode config, String key, String where) throws IOException {
    JsonNode value = config.path(key);
    if (!value.isInt() || value.asInt() < 1 || value.asInt() > MAX_NUMBER) {
      throw new IOException(
          where + " has " + key + " = " + config.get(key) + ", but it must be 1 to " + MAX_NUMBER);
    }
    return value.asInt();
  }
}
