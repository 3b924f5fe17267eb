package io.faro.moe.spark;

import static java.util.Objects.requireNonNull;

import io.faro.moe.Experts;
import io.faro.moe.MoeContext;
import io.faro.moe.MoeModel;
import java.io.IOException;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** Where a stage's router and experts come from: a checkpoint, the user, or both. */
record LayerSource(@Nullable HadoopFiles files, int layer, Experts.@Nullable Factory experts)
    implements Serializable {
  /** A {@link io.faro.moe.MoeLayer} if there is a checkpoint. */
  Experts open(MoeContext context) throws IOException {
    if (files == null) {
      return requireNonNull(experts).open(context);
    }
    MoeModel model = MoeModel.open(files, layer);
    return experts == null ? model.load(context) : model.load(context, experts);
  }
}
