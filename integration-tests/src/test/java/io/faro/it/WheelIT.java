package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The wheel alone, outside the checkout. */
class WheelIT {
  @TempDir Path folder;

  @Test
  void itHoldsBothJarsAndBothPackagesAndHasTheJarsVersion() throws Exception {
    Path wheel = Wheel.build();
    byte[] first = Files.readAllBytes(wheel);
    assertThat(wheel)
        .hasFileName("faro_spark-" + System.getProperty("faro.version") + "-py3-none-any.whl");
    try (ZipFile zip = new ZipFile(wheel.toFile())) {
      assertThat(zip.stream().map(ZipEntry::getName))
          .contains(
              "faro/__init__.py",
              "faro/jars/faro-moe.jar",
              "faro_moe/stage.py",
              "faro_moe/torch/__init__.py");
      ZipEntry metadata =
          zip.stream()
              .filter(entry -> entry.getName().endsWith("/METADATA"))
              .findFirst()
              .orElseThrow();
      assertThat(
              new String(zip.getInputStream(metadata).readAllBytes(), StandardCharsets.UTF_8)
                  .lines()
                  .takeWhile(line -> !line.isEmpty()))
          .anyMatch(line -> line.startsWith("Requires-Dist: pyspark"))
          .allMatch(line -> line.matches("[A-Z][\\w-]+: ([^\"]|\"\\w+\")+"));
      assertThat(zip.getInputStream(zip.getEntry("faro/jars/faro.jar")))
          .hasBinaryContent(Files.readAllBytes(Workspace.faroJar()));
    }
    assertThat(Wheel.build()).hasBinaryContent(first);
  }

  @Test
  void withoutSparkTheCommandRunsTheDoctorAndSaysWhatIsMissing() throws Exception {
    Path environment = folder.resolve("venv");
    new Wheel("python3", folder)
        .run("venv", "python3", "-m", "venv", environment.toString())
        .succeeded();
    Wheel wheel = new Wheel(environment + "/bin/python", folder).install(Wheel.build().toString());
    assertThat(
            wheel
                .run("wheel-doctor", wheel.command(), "doctor", "--require", "shm")
                .succeeded()
                .output())
        .contains("shm");
    String version = System.getProperty("faro.version");
    assertThat(wheel.run("wheel-version", wheel.command(), "--version").output())
        .isEqualTo("faro " + version + "\n");
    assertThat(
            wheel
                .run(
                    "wheel-attribute", wheel.python(), "-c", "import faro; print(faro.__version__)")
                .output())
        .isEqualTo(version + "\n");
    assertThat(wheel.run("wheel-no-spark", wheel.command(), "qualify", ".").output())
        .isEqualTo(
            "faro: This command needs Spark's jars. Run 'pip install pyspark', or set SPARK_HOME\n");
    assertThat(wheel.run("wheel-no-java", "JAVA_HOME=/absent", wheel.command(), "doctor").output())
        .isEqualTo("faro: JAVA_HOME is '/absent', which has no bin/java. Correct it or unset it\n");
    assertThat(wheel.run("wheel-wrong", wheel.command(), "qualfy").status()).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {Conda.PYSPARK, "python=3.11 pyspark=3.5.5"})
  @Tag("slow")
  void aUserConfiguresReportsQualifiesAndCompares(String packages) throws Exception {
    Wheel wheel = Wheel.installFor(packages, folder);
    String name = "wheel-" + packages.substring(packages.lastIndexOf('=') + 1);
    Path logs = folder.resolve("logs");
    Command session =
        wheel.run(
            name,
            wheel.python(),
            Conda.SCRIPTS + "/configured.py",
            Workspace.harnessJar().toString(),
            Submit.JOBS_JAR.toString(),
            logs.toString());
    assertThat(session.succeeded().output()).contains("@checked");

    assertThat(
            wheel.run(name + "-qualify", wheel.command(), "qualify", "logs").succeeded().output())
        .containsPattern("the join .* on rows that joins dropped")
        .contains("It already runs on Faro")
        .doesNotContain("WARN", "log4j");
    assertThat(
            wheel
                .run(name + "-compare", wheel.command(), "compare", "logs/stock", "logs/faro")
                .succeeded()
                .output())
        .containsPattern(
            "the join +A .* 2,000,1\\d\\d .*\n +B .* 50\\d .*shared memory"); // Each of four tasks
    // leaves 100 groups.
  }

  @Test
  @Tag("slow")
  void aGitUrlBuildsTheJarsOfTheLastCommit() throws Exception {
    Wheel wheel =
        new Wheel(Conda.environment(Conda.PYSPARK) + "/bin/python", folder)
            .install("git+file://" + Workspace.root() + "#subdirectory=python");
    wheel.run("git-doctor", wheel.command(), "doctor", "--require", "shm").succeeded();
    assertThat(wheel.site().resolve("faro/jars/faro-moe.jar")).isNotEmptyFile();
  }

  @Test
  void withoutMavenAFreshCloneFailsToBuildAndSaysWhy() throws Exception {
    Files.createDirectories(folder.resolve("python"));
    for (String file : List.of("pom.xml", "python/build_wheel.py")) {
      Files.copy(Workspace.root().resolve(file), folder.resolve(file));
    }
    Command build =
        new Wheel("python3", folder)
            .run(
                "wheel-no-maven",
                "python3",
                "-c",
                "import os, runpy; os.environ['PATH'] = ''; runpy.run_path('python/build_wheel.py', run_name='__main__')");
    assertThat(build.status()).isEqualTo(1);
    assertThat(build.output()).contains("Maven is not here", "apt-get install");
  }

  /** Through spark-submit, with an option for it. */
  @ParameterizedTest
  @ValueSource(strings = {SparkHome.OLDEST, SparkHome.NEWEST})
  @Tag("cluster")
  void theCommandVerifiesAFile(String version) throws Exception {
    Files.writeString(
        folder.resolve("my query.sql"),
        """
        create temporary view numbers as select id % 7 k, id from range(1000);
        select k, max(string(id)) from numbers group by k order by k""");
    Wheel wheel = new Wheel("python3", folder).install(Wheel.build().toString());
    Command run =
        wheel.run(
            "wheel-verify",
            "SPARK_HOME=" + SparkHome.ofVersion(version).folder(),
            wheel.command(),
            "verify",
            "my query.sql",
            "--runs",
            "1",
            "--",
            "--conf",
            "spark.driver.host=127.0.0.1",
            "--conf",
            "spark.ui.enabled=false");
    assertThat(run.succeeded().output())
        .contains("Faro " + System.getProperty("faro.version") + " on Spark " + version)
        .containsPattern("my query.sql:2 +equal +7 .* aggregates");
  }
}
