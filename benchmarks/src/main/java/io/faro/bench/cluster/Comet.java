package io.faro.bench.cluster;

import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Apache DataFusion Comet, as a set-up to compare with. */
public final class Comet {
  /** The only Spark for which this Comet is built. */
  public static final String SPARK = "4.1.4";

  private static final String ARTIFACT = "comet-spark-spark4.1_2.13";
  private static final String VERSION = "1.2.0";

  private Comet() {}

  /** Comet needs off-heap memory. It gets half of what the other set-ups have as heap. */
  static Map<String, String> settings(String heapKey, long executorMb) throws IOException {
    String jar = jar().toString();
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

  private static Path jar() throws IOException {
    Path jar = Workspace.cache().resolve("comet").resolve(ARTIFACT + "-" + VERSION + ".jar");
    if (!Files.exists(jar)) {
      System.err.println("Fetching Comet " + VERSION);
      Process maven =
          new ProcessBuilder(
                  "mvn",
                  "-B",
                  "-q",
                  "-N",
                  "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy",
                  "-Dartifact=org.apache.datafusion:" + ARTIFACT + ":" + VERSION,
                  "-DoutputDirectory=" + jar.getParent())
              .directory(Workspace.root().toFile())
              .inheritIO()
              .start();
      if (maven.onExit().join().exitValue() != 0) {
        throw new IOException("Cannot fetch Comet with Maven; see the errors above");
      }
    }
    return jar;
  }
}
