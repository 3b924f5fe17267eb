package io.faro.moe.model;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.util.Iterator;
import java.util.regex.Pattern;

/** Finds settings of {@code config.json} that change an MoE block in a way that Faro lacks. */
final class RouterSettings {
  private static final Pattern OF_THE_BLOCK =
      Pattern.compile(
          "rout|topk|expert|moe|scor|gat(e|ing)|n_group$|swiglu|mlp_bias|shared_intermediate");

  private static final Pattern UNDERSTOOD =
      Pattern.compile(
          "num_(local_)?experts|num_experts_per_tok|norm_topk_prob|moe_intermediate_size");

  /** They are for training, for attention, or say how to compute the same thing. */
  private static final Pattern WITHOUT_EFFECT =
      Pattern.compile("loss|jitter|dropout|^output_|attn|attention|implementation|parallel");

  private RouterSettings() {}

  static void requireKnown(JsonNode config, String family, String where) throws IOException {
    for (Iterator<String> keys = config.fieldNames(); keys.hasNext(); ) {
      String key = keys.next();
      boolean understood =
          UNDERSTOOD.matcher(key).matches()
              || (family.equals("qwen2_moe") && key.equals("shared_expert_intermediate_size"));
      if (OF_THE_BLOCK.matcher(key).find()
          && !understood
          && !WITHOUT_EFFECT.matcher(key).find()
          && !isNeutral(key, config.get(key))) {
        throw new IOException(
            "%s has %s = %s, which Faro's layer would ignore. %s"
                .formatted(
                    where, TextNode.valueOf(key), config.get(key), Architecture.WHOLE_MODELS));
      }
    }
  }

  private static boolean isNeutral(String key, JsonNode value) {
    if (value.isNumber()) {
      return value.asDouble() == (key.matches(".*(scal|group|freq).*") ? 1 : 0);
    }
    return value.isNull()
        || (value.isContainerNode()
            ? value.isEmpty()
            : value.asText().matches("false|softmax|greedy"));
  }
}
