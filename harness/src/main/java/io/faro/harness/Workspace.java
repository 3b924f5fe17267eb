package io.faro.harness;

import io.faro.spark.conf.FaroClasses;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.zip.ZipFile;

/** Where the build and the user's cache are. */
public final class Workspace {
  private Workspace() {}

  public static Path root() {
    return Path.of(System.getProperty("faro.root", ".")).toAbsolutePath().normalize();
  }

  public static Path faroJar() {
    return root().resolve("target/dist/faro.jar");
  }

  /** The absolute path of a faro.jar that {@code option} names. Any other file is refused. */
  public static Path otherFaroJar(String option, Path file) {
    String fix = "; give " + option + " a faro.jar, as ./faro build makes in target/dist";
    try (ZipFile jar = new ZipFile(file.toFile())) {
      if (jar.getEntry(FaroClasses.MANAGER.replace('.', '/') + ".class") == null) {
        throw new IllegalArgumentException(file + " does not hold Faro's shuffle manager" + fix);
      }
    } catch (IOException e) {
      throw new IllegalArgumentException(file + " is missing or is no jar" + fix, e);
    }
    return file.toAbsolutePath().normalize();
  }

  public static Path moeJar() {
    return root().resolve("target/dist/faro-moe.jar");
  }

  /** This module's classes and the TPC-DS queries, for applications that use them. */
  public static Path harnessJar() {
    return root().resolve("target/faro-harness.jar");
  }

  public static Path benchJar() {
    return root().resolve("target/faro-bench.jar");
  }

  public static Path soakJar() {
    return root().resolve("target/faro-soak.jar");
  }

  /**
   * Runs a program in the project's root, and returns what it prints. {@code failure} is the
   * message if it fails.
   */
  public static String run(String failure, String... words) throws IOException {
    Process program =
        new ProcessBuilder(words)
            .directory(root().toFile())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    String output =
        new String(program.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip();
    if (program.onExit().join().exitValue() != 0) {
      throw new IOException((output + "\n" + failure).strip());
    }
    return output;
  }

  /** The launcher of the running JVM. */
  public static String java() {
    return Path.of(System.getProperty("java.home"), "bin", "java").toString();
  }

  public static Path cache() {
    String base = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    return base.isEmpty()
        ? Path.of(
            System.getenv().getOrDefault("HOME", System.getProperty("user.home")), ".cache", "faro")
        : Path.of(base, "faro");
  }
}
