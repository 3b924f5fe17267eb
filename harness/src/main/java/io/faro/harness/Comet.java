package io.faro.harness;

import java.io.IOException;
import java.util.Map;

/** Apache DataFusion Comet, as an engine to run beside and to compare with. */
public final class Comet {
  /** The only Spark for which this Comet is built. */
  public static final String SPARK = "4.1.4";

  private Comet() {}

  /** Comet needs off-heap memory. It gets half of what the other set-ups have as heap. */
  public static Map<String, String> settings(String heapKey, long executorMb) throws IOException {
    String jar = MavenJars.get(MavenJars.COMET).toString();
    return Map.of(
        "spark.driver.extraClassPath",
        jar,
        "spark.executor.extraClassPath",
        jar,
        "spark.plugins",
        "org.apache.spark.CometPlugin",
        "spark.shuffle.manager",
        "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
        heapKey,
        executorMb / 2 + "m",
        "spark.memory.offHeap.enabled",
        "true",
        "spark.memory.offHeap.size",
        executorMb / 2 + "m");
  }

  /**
   * Refuses a Spark that this Comet is not built for. {@code user} is the option that asks for
   * Comet.
   */
  public static void check(SparkHome home, String user) throws IOException {
    if (!home.version().startsWith("4.1.")) {
      throw new IllegalArgumentException(
          "%s needs Spark 4.1, and --spark-home has %s; leave that option out"
              .formatted(user, home.version()));
    }
  }
}
