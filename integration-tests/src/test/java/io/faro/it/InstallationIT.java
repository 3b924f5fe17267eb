package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Workspace;
import io.faro.spark.conf.FaroClasses;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From a clone of the last commit to a job on conda-forge's PySpark. */
@Tag("slow")
class InstallationIT {
  private static final Duration LIMIT = Duration.ofMinutes(15);

  @TempDir static Path folder;
  private static Path dist;
  private static List<String> stock;

  @BeforeAll
  static void install() throws Exception {
    dist = build("first", "install", "-Dfaro.repository=" + folder.resolve("home/.m2/repository"));
    stock = answers(Conda.pySpark("stock", List.of(), Conda.SCRIPTS + "/jobs.py"));
  }

  private static Path build(String name, String... goal) throws Exception {
    Path clone = folder.resolve(name);
    Command.run(
            "clone", List.of("git", "clone", "file://" + Workspace.root(), clone.toString()), LIMIT)
        .succeeded();
    List<String> maven =
        List.of("env", "-C", clone.toString(), "mvn", "-B", "-DskipTests", "-pl", "tools", "-am");
    Command.run("build-" + name, Stream.concat(maven.stream(), Stream.of(goal)).toList(), LIMIT)
        .succeeded();
    return clone.resolve("target/dist");
  }

  private static List<String> answers(Command run) {
    return run.output().lines().filter(line -> line.startsWith("@answer ")).toList();
  }

  private static void assertThatFaroRuns(
      String name, List<String> variables, String option, String value) throws Exception {
    Command faro =
        Conda.pySpark(
            name,
            variables,
            option,
            value,
            "--conf",
            "spark.shuffle.manager=" + FaroClasses.MANAGER,
            "--conf",
            "spark.faro.mapPeers=false",
            Conda.SCRIPTS + "/jobs.py");
    assertThat(answers(faro)).hasSize(4).isEqualTo(stock);
    assertThat(faro.output()).containsPattern("@paths read [1-9]\\d* tcp 0");
  }

  @Test
  void theJarWorksAloneInAnotherFolder() throws Exception {
    Path elsewhere = Files.createDirectory(folder.resolve("elsewhere"));
    Files.copy(dist.resolve("faro.jar"), elsewhere.resolve("faro.jar"));
    assertThatFaroRuns("jar", List.of("-C", elsewhere.toString()), "--jars", "faro.jar");
  }

  @Test
  void packagesFindsWhatMavenHasInstalled() throws Exception {
    String version = System.getProperty("faro.version");
    assertThatFaroRuns(
        "packages",
        // The second takes the place of Spark's remote repositories.
        List.of(
            "SPARK_SUBMIT_OPTS=-Duser.home=" + folder.resolve("home"),
            "DEFAULT_ARTIFACT_REPOSITORY=" + folder.resolve("none").toUri()),
        "--packages",
        "io.faro:faro:" + version + ",io.faro:faro-moe:" + version);
  }

  @Test
  void aBuildInAnotherFolderGivesTheSameBytes() throws Exception {
    Path again = build("second-and-longer", "package");
    try (Stream<Path> jars = Files.list(dist)) {
      assertThat(jars)
          .hasSize(6)
          .allSatisfy(
              jar ->
                  assertThat(Files.mismatch(jar, again.resolve(jar.getFileName())))
                      .as("%s", jar)
                      .isEqualTo(-1));
    }
  }
}
