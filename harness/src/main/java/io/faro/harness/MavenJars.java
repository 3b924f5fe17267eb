package io.faro.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Other projects' jars, which Maven fetches on first use. */
public final class MavenJars {
  /** It is built for Spark 4.1 only. */
  public static final String COMET = "org.apache.datafusion:comet-spark-spark4.1_2.13:1.2.0";

  private MavenJars() {}

  /** {@code coordinates} are group:artifact:version, and may go on with :jar:classifier. */
  public static Path get(String coordinates) throws IOException {
    String name =
        coordinates.substring(coordinates.indexOf(':') + 1).replace(":jar:", ":").replace(':', '-');
    Path jar = Workspace.cache().resolve("jars").resolve(name + ".jar");
    if (!Files.exists(jar)) {
      System.err.println("Fetching " + name);
      var unused =
          Workspace.run(
              "Cannot fetch " + name + " with Maven; see the errors above",
              "mvn",
              "-B",
              "-q",
              "-N",
              "dependency:copy",
              "-Dartifact=" + coordinates,
              "-DoutputDirectory=" + jar.getParent());
    }
    return jar;
  }
}
