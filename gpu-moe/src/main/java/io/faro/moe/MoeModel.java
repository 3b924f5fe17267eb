package io.faro.moe;

import io.faro.moe.model.Architecture;
import io.faro.moe.model.Checkpoint;
import io.faro.moe.model.ModelFiles;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * One MoE block of a Hugging Face checkpoint: Mixtral, Qwen2-MoE, Qwen3-MoE, OLMoE or Granite MoE.
 * It is immutable and holds no weights. It needs Jackson, which Spark has.
 */
public final class MoeModel {
  private final Checkpoint checkpoint;

  private MoeModel(Checkpoint checkpoint) {
    this.checkpoint = checkpoint;
  }

  /**
   * Reads {@code config.json} and the headers of the safetensors files.
   *
   * @throws IOException with the cause and the fix, if the block could not be loaded from there
   */
  public static MoeModel open(Path folder, int layer) throws IOException {
    return open(new ModelFiles.Local(folder), layer);
  }

  /** Internal, like its first parameter. */
  public static MoeModel open(ModelFiles files, int layer) throws IOException {
    return new MoeModel(Checkpoint.open(files, layer));
  }

  /** The {@code model_type}, such as "olmoe". */
  public String family() {
    return checkpoint.architecture().family();
  }

  /** The type in which the experts' weights are stored. */
  public ElementType type() {
    return ElementType.valueOf(checkpoint.experts().get(0).down().type().name());
  }

  /** A configuration for this block. Its weights are converted to {@code type} as they load. */
  public MoeConfig config(int ranks, int capacity, ElementType type) {
    Architecture shape = checkpoint.architecture();
    return MoeConfig.of(ranks, shape.experts(), shape.topK(), shape.hidden(), capacity, type);
  }

  /**
   * Loads the router and this rank's own experts onto the context's device. The other ranks wait
   * for that without a time-out.
   */
  public MoeLayer load(MoeContext context) throws IOException {
    return loadWith(context, null);
  }

  /** The same with your own experts in place of the routed ones. */
  public MoeLayer load(MoeContext context, Experts.Factory experts) throws IOException {
    return loadWith(context, experts);
  }

  private MoeLayer loadWith(MoeContext context, Experts.@Nullable Factory experts)
      throws IOException {
    checkFits(context);
    return context.resources.whileLoading(() -> new MoeLayer(context, checkpoint, experts));
  }

  private void checkFits(MoeContext context) {
    MoeConfig given = context.config();
    Architecture shape = checkpoint.architecture();
    if (given.experts() != shape.experts()
        || given.hidden() != shape.hidden()
        || given.topK() != shape.topK()
        || given.fp8Dispatch()) {
      throw new IllegalArgumentException(
          "The context has %s, but the model needs %s and no FP8. Open it with MoeModel.config"
              .formatted(given, shape));
    }
  }
}
