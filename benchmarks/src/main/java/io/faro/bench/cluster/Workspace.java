package io.faro.bench.cluster;

import java.nio.file.Path;

/** Where the build and the user's cache are. */
public final class Workspace {
  private Workspace() {}

  public static Path root() {
    return Path.of(System.getProperty("faro.root", ".")).toAbsolutePath().normalize();
  }

  public static Path faroJar() {
    return root().resolve("target/dist/faro.jar");
  }

  public static Path moeJar() {
    return root().resolve("target/dist/faro-moe.jar");
  }

  public static Path benchJar() {
    return root().resolve("target/faro-bench.jar");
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
