package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the built jars hold. */
class JarIT {
  private static List<String> files(Path jar) throws IOException {
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      return zip.stream().filter(entry -> !entry.isDirectory()).map(ZipEntry::getName).toList();
    }
  }

  @Test
  void faroIsUnderTwoMegabytes() throws IOException {
    assertThat(Files.size(Workspace.faroJar())).isLessThan(2_000_000);
  }

  @ParameterizedTest
  @ValueSource(strings = {SparkHome.OLDEST, SparkHome.NEWEST})
  @Tag("cluster")
  void nothingHidesAFileOfSparksJars(String version) throws IOException {
    Set<String> ours = new HashSet<>(files(Workspace.faroJar()));
    ours.addAll(files(Workspace.moeJar()));
    // Class loaders add up service lists, and load no licence.
    ours.removeIf(name -> name.matches("META-INF/(services/.*|MANIFEST.MF|LICENSE|NOTICE)"));
    assertThat(ours).contains("io/faro/shuffle/FaroShuffleManager.class");
    try (Stream<Path> jars = Files.list(SparkHome.ofVersion(version).folder().resolve("jars"))) {
      for (Path jar : jars.toList()) {
        assertThat(files(jar).stream().filter(ours::contains)).as("also in %s", jar).isEmpty();
      }
    }
  }

  @Test
  void theNativeLibraryNeedsOnlyGlibc228(@TempDir Path folder) throws Exception {
    Path library = folder.resolve("library.so");
    try (ZipFile jar = new ZipFile(Workspace.faroJar().toFile())) {
      ZipEntry entry =
          jar.stream().filter(each -> each.getName().endsWith(".so")).findFirst().orElseThrow();
      Files.copy(jar.getInputStream(entry), library);
    }
    String needs =
        Command.run(
                "symbol-versions",
                List.of("readelf", "--wide", "--version-info", library.toString()),
                Duration.ofSeconds(30))
            .succeeded()
            .output();
    assertThat(
            Pattern.compile("GLIBC_([\\w.]+)")
                .matcher(needs)
                .results()
                .map(found -> found.group(1)))
        .isNotEmpty()
        .allMatch(version -> version.matches("2\\.(\\d|1\\d|2[0-8])(\\.\\d+)?"));
  }

  @Test
  void eachJarHoldsItsOwnModules() throws IOException {
    assertThat(files(Workspace.faroJar()))
        .contains(
            "io/faro/sql/FaroExtensions.class",
            "io/faro/tools/doctor/Doctor.class",
            "io/faro/moe/plugin/MoeSettings.class")
        .noneMatch(name -> name.matches("io/faro/moe/(?!plugin/).*|jcuda/.*|.*ExtraCheck"));
    assertThat(files(Workspace.moeJar()))
        .contains("io/faro/moe/MoeContext.class")
        .noneMatch(name -> name.matches("io/faro/(?!moe/).*|io/faro/moe/plugin/.*"));
  }

  @Test
  void sourcesAndJavadocLieBesideThem() throws IOException {
    Path dist = Workspace.faroJar().getParent();
    assertThat(files(dist.resolve("faro-sources.jar")))
        .contains("io/faro/shuffle/FaroMetrics.java", "io/faro/transport/Transport.java");
    assertThat(files(dist.resolve("faro-javadoc.jar")))
        .contains("io/faro/shuffle/FaroMetrics.html")
        .noneMatch(name -> name.startsWith("io/faro/transport"));
    assertThat(files(dist.resolve("faro-moe-sources.jar"))).contains("io/faro/moe/MoeContext.java");
    assertThat(files(dist.resolve("faro-moe-javadoc.jar")))
        .contains("io/faro/moe/MoeContext.html", "io/faro/moe/spark/MoeStage.html");
  }
}
