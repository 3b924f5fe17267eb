package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.bench.cluster.SparkHome;
import io.faro.bench.cluster.Workspace;
import io.faro.moe.Fixture;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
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

  private static final Path PYTHON = Workspace.root().resolve("integration-tests/src/test/python");

  private static String condaEnvironment(String pinned) throws Exception {
    String output =
        Command.run(
                "conda-" + pinned,
                List.of(Workspace.root().resolve("scripts/conda-env").toString(), pinned),
                Duration.ofMinutes(20))
            .succeeded()
            .output()
            .strip();
    return output.substring(output.lastIndexOf('\n') + 1);
  }

  private static void assertOneSided(Submit submit) throws Exception {
    Comparison.of(
            submit.with("spark.faro.mapPeers=false spark.faro.mode=required"),
            SparkHome.NEWEST,
            JOBS)
        .usedOnly("mapped", "read", "write");
  }

  /** PathsIT has the oldest and the newest. */
  @Test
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
    String javaHome = "JAVA_HOME=" + condaEnvironment("openjdk=25") + "/lib/jvm";
    assertOneSided(Submit.faro("java25", SparkHome.NEWEST).through("env", javaHome));
    Command cut =
        Submit.faro("java25-cut", SparkHome.NEWEST)
            .through("env", javaHome)
            .run(List.of("cutUnderAMapping", "executorLogs"));
    Comparison.ofScenes(cut, "cutUnderAMapping", "executorLogs");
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
            .with("spark.shuffle.manager", SparkHome.MANAGER);
    if (form.contains("jars")) {
      submit.with("spark.jars", Workspace.benchJar() + "," + Workspace.faroJar());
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
  void pySparkGetsTheSameAnswers() throws Exception {
    String environment = condaEnvironment("pyspark=4.1.2");
    Command stock = pySpark("stock", environment, List.of(), PYTHON + "/jobs.py");
    Command faro =
        pySpark(
            "faro",
            environment,
            List.of(),
            "--jars",
            Workspace.faroJar().toString(),
            "--conf",
            "spark.shuffle.manager=" + SparkHome.MANAGER,
            "--conf",
            "spark.faro.mapPeers=false",
            PYTHON + "/jobs.py");
    assertThat(answers(faro)).hasSize(4).isEqualTo(answers(stock));
    assertThat(faro.output()).containsPattern("@paths read [1-9]\\d* tcp 0");
  }

  @Test
  @Tag("slow")
  void thePythonPackageInstallsAndAppliesALayer(@TempDir Path folder) throws Exception {
    String environment = condaEnvironment("pyspark=4.1.2");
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
        pySpark(
            "moe",
            environment,
            List.of("PYTHONPATH=" + site),
            "--jars",
            Workspace.faroJar() + "," + Workspace.moeJar(),
            PYTHON + "/moe.py",
            Fixture.of("mixtral").folder().toString());
    assertThat(run.output())
        .containsPattern("@checked 41 rank 0: cpu .* paths \\[direct, shm] rank 1: cpu");
  }

  private static List<String> answers(Command run) {
    return run.output().lines().filter(line -> line.startsWith("@answer ")).toList();
  }

  private static Command pySpark(
      String name, String environment, List<String> variables, String... options) throws Exception {
    List<String> words =
        new ArrayList<>(
            List.of(
                "env",
                "-u",
                "SPARK_HOME",
                "PATH=" + environment + "/bin:" + System.getenv("PATH"),
                "SPARK_SCALA_VERSION=2.13",
                environment + "/bin/spark-submit",
                "--master",
                "local-cluster[2,1,1024]"));
    for (String setting :
        List.of(
            "spark.driver.host=127.0.0.1",
            "spark.ui.enabled=false",
            "spark.cores.max=2",
            "spark.scheduler.minRegisteredResourcesRatio=1",
            "spark.shuffle.reduceLocality.enabled=false",
            "spark.driver.extraJavaOptions=" + Submit.QUICK_JVM,
            "spark.executor.extraJavaOptions=" + Submit.QUICK_JVM)) {
      words.addAll(List.of("--conf", setting));
    }
    words.addAll(List.of(options));
    words.addAll(3, variables);
    return Command.run("pyspark-" + name, words, Duration.ofMinutes(10)).succeeded();
  }
}
