package io.faro.moe.model;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The tensors of one layer's MoE block, under whichever names their family and age gave them. */
public record Checkpoint(
    Architecture architecture, Tensor router, List<Expert> experts, @Nullable Shared shared) {
  /** {@code gateAndUp}, one after another, are a matrix of twice the inner width. */
  public record Expert(List<Tensor> gateAndUp, Tensor down) {}

  /** The expert that all tokens pass, and the row that gives the logit of its weight. */
  public record Shared(Expert expert, Tensor gate) {}

  /** Reads only headers, and checks every tensor of the block against them. */
  public static Checkpoint open(ModelFiles files, int layer) throws IOException {
    Architecture shape = Architecture.read(files);
    if (layer < 0 || layer >= shape.layers()) {
      throw new IllegalArgumentException(
          "The layer is " + layer + ", but " + files + " has layers 0 to " + (shape.layers() - 1));
    }
    Shards shards = new Shards(files);
    for (String root : List.of("model.layers.", "layers.")) {
      for (String module : List.of(".mlp.", ".block_sparse_moe.")) {
        Block block = new Block(shards, root + layer + module, shape);
        for (String router : List.of("gate.weight", "router.layer.weight", "router.weight")) {
          if (block.has(router)) {
            return block.read(router);
          }
        }
      }
    }
    throw new IOException(
        "%s has no router tensor for layer %s. If that layer is dense, choose another"
            .formatted(files, layer));
  }

  private record Block(Shards shards, String prefix, Architecture shape) {
    boolean has(String name) throws IOException {
      return shards.has(prefix + name);
    }

    Checkpoint read(String routerName) throws IOException {
      Tensor router = shards.get(prefix + routerName, shape.experts(), shape.hidden());
      List<Expert> experts = new ArrayList<>();
      for (int i = 0; i < shape.experts(); i++) {
        experts.add(expert(i));
      }
      Shared shared =
          shape.sharedInner() == 0
              ? null
              : new Shared(
                  separate(
                      "shared_expert.", shape.sharedInner(), "gate_proj", "up_proj", "down_proj"),
                  shards.get(prefix + "shared_expert_gate.weight", 1, shape.hidden()));
      shards.requireAllTaken(prefix);
      return new Checkpoint(shape, router, List.copyOf(experts), shared);
    }

    private Expert expert(int i) throws IOException {
      if (has("experts.gate_up_proj")) {
        return packed(i, "experts.gate_up_proj", "experts.down_proj");
      }
      return switch (shape.family()) {
        case "granitemoe" -> packed(i, "input_linear.weight", "output_linear.weight");
        case "mixtral" -> separate("experts." + i + ".", shape.inner(), "w1", "w3", "w2");
        default ->
            separate("experts." + i + ".", shape.inner(), "gate_proj", "up_proj", "down_proj");
      };
    }

    private Expert packed(int i, String gateAndUp, String down) throws IOException {
      return new Expert(
          List.of(
              shards
                  .get(prefix + gateAndUp, shape.experts(), 2L * shape.inner(), shape.hidden())
                  .at(i)),
          shards.get(prefix + down, shape.experts(), shape.hidden(), shape.inner()).at(i));
    }

    private Expert separate(String expert, int inner, String gate, String up, String down)
        throws IOException {
      return new Expert(
          List.of(
              shards.get(prefix + expert + gate + ".weight", inner, shape.hidden()),
              shards.get(prefix + expert + up + ".weight", inner, shape.hidden())),
          shards.get(prefix + expert + down + ".weight", shape.hidden(), inner));
    }
  }
}
