package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.moe.Fixture;
import io.faro.spark.conf.FaroClasses;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The one jar on other versions of Spark and Java, on each form of class path, and from Python. */
@Tag("cluster")
class PlatformsIT {
  private static final List<String> JOBS =
      List.of("groupByKey", "smallOutputs", "combineAndSort", "javaSerializer", "sqlRepartition");

  private static void assertOneSided(Submit submit) throws Exception {
    StockComparison.of(
            submit.with("spark.faro.mapPeers=false spark.faro.mode=required"),
            SparkHome.NEWEST,
            JOBS)
        .usedOnly("mapped", "read", "write");
  }

  /** PathsIT has the oldest and the newest. */
  @Test
  @Tag("slow")
  void runsOnSpark41() throws Exception {
    assertOneSided(Submit.faro("version", "4.1.4"));
  }

  @ParameterizedTest
  @Tag("slow")
  @ValueSource(strings = {"4.0.5", "4.2.1"})
  void runsOnTheOtherVersions(String version) throws Exception {
    assertOneSided(Submit.faro("version", version));
  }

  @Test
  @Tag("slow")
  void runsOnJava25() throws Exception {
    String javaHome = "JAVA_HOME=" + Conda.environment("openjdk=25") + "/lib/jvm";
    assertOneSided(Submit.faro("java25", SparkHome.NEWEST).through("env", javaHome));
    Command cut =
        Submit.faro("java25-cut", SparkHome.NEWEST)
            .through("env", javaHome)
            .run(List.of("cutUnderAMapping", "executorLogs"));
    StockComparison.ofScenes(cut, "cutUnderAMapping", "executorLogs");
    assertThat(cut.output()).containsPattern("Spark Executor Command: .*openjdk-25");
  }

  /** Every other test has --jars on Spark 4, and extraClassPath on 3.5. */
  @ParameterizedTest
  @Tag("slow")
  @CsvSource({
    SparkHome.NEWEST + ",extraClassPath",
    SparkHome.NEWEST + ",jars extraClassPath",
    SparkHome.NEWEST + ",jars userClassPathFirst",
    SparkHome.NEWEST + ",jars extraClassPath userClassPathFirst",
    SparkHome.OLDEST + ",jars extraClassPath userClassPathFirst"
  })
  void eachFormOfClassPathWorks(String version, String form) throws Exception {
    Submit submit =
        Submit.stock(form.replace(' ', '-'), version)
            .with("spark.shuffle.manager", FaroClasses.MANAGER);
    if (form.contains("jars")) {
      submit.with("spark.jars", Workspace.harnessJar() + "," + Workspace.faroJar());
    }
    for (String side : List.of("spark.driver.", "spark.executor.")) {
      submit.with(
          side + "userClassPathFirst", Boolean.toString(form.contains("userClassPathFirst")));
      if (form.contains("extraClassPath")) {
        submit.with(side + "extraClassPath", Workspace.faroJar().toString());
      }
    }
    assertOneSided(submit);
  }

  @Test
  @Tag("slow")
  void thePythonPackageInstallsAndAppliesALayer(@TempDir Path folder) throws Exception {
    String environment = Conda.environment(Conda.PYSPARK);
    // pip builds in place, so it gets a copy.
    Path source = folder.resolve("source");
    org.apache.commons.io.FileUtils.copyDirectory(
        Workspace.root().resolve("python").toFile(), source.toFile());
    Path site = folder.resolve("site");
    Command.run(
            "pip",
            List.of(
                environment + "/bin/python",
                "-m",
                "pip",
                "install",
                "--no-deps",
                "--target",
                site.toString(),
                source.toString()),
            Duration.ofMinutes(5))
        .succeeded();
    assertThat(site.resolve("faro_moe/py.typed")).exists();
    Command run =
        Conda.pySpark(
            "moe",
            List.of("PYTHONPATH=" + site),
            "--jars",
            Workspace.faroJar() + "," + Workspace.moeJar(),
            Conda.SCRIPTS + "/moe.py",
            Fixture.of("mixtral").folder().toString());
    assertThat(run.output())
        .containsPattern("@checked 41 rank 0: cpu .* paths \\[direct, shm] rank 1: cpu");
  }
}
