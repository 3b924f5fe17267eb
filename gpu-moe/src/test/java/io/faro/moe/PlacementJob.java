package io.faro.moe;

import io.faro.moe.spark.MoeStage;
import java.util.Arrays;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.SparkSession;

/**
 * Runs a stage with the default number of ranks as its first action, and prints the GPU that each
 * rank was given.
 */
public final class PlacementJob {
  private PlacementJob() {}

  /** Its outputs say where it ran. */
  private static Experts tellingItsGpu(MoeContext context) {
    float gpu =
        10 * Integer.parseInt(SparkEnv.get().executorId())
            + Integer.parseInt(TaskContext.get().resourcesJMap().get("gpu").addresses()[0]);
    return (batch, stream) -> {
      float[] outputs = new float[batch.offsets()[batch.counts().length]];
      Arrays.fill(outputs, gpu);
      batch.outputs().write(ElementType.FP32.encode(outputs), stream);
    };
  }

  public static void main(String[] args) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    try {
      System.out.println(
          "@gpus "
              + MoeStage.ofExperts(4, 1, 1, PlacementJob::tellingItsGpu)
                  .withRouting("ids", "weights")
                  .transform(
                      spark
                          .range(4)
                          .selectExpr("array(0d) features", "array(id) ids", "array(1d) weights"))
                  .selectExpr("int(output[0]) gpu")
                  .orderBy("gpu")
                  .collectAsList());
    } finally {
      spark.stop();
    }
  }
}
