package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.spark.conf.FaroClasses;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.launcher.JavaModuleOptions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The files in {@code conf}. Nothing but them turns Faro on here. */
class ConfIT {
  private static final Path CONF = Workspace.root().resolve("conf");
  private static final List<String> JOBS = List.of("groupByKey", "smallOutputs", "sqlRepartition");

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"standalone.conf", "yarn.conf", "kubernetes/kubernetes.conf"})
  void theSettingsAreValidAndSoAreTheCommentedOnes(String file) throws IOException {
    Properties all = new Properties();
    all.load(new StringReader(Files.readString(CONF.resolve(file)).replace("# spark.", "spark.")));
    SparkConf conf = new SparkConf(false);
    all.stringPropertyNames().forEach(key -> conf.set(key, all.getProperty(key)));
    assertThat(conf.get("spark.shuffle.manager")).isEqualTo(FaroClasses.MANAGER);
    assertThat(Setting.unknownKeys(conf)).isEmpty();
    assertThat(Settings.of(conf).spark().obstacle()).isEmpty();
  }

  @Test
  void gpusAreNumberedAsCudaNumbersThem() throws Exception {
    Path mock = Files.writeString(folder.resolve("nvidia-smi"), "#!/bin/sh\nseq 0 2\n");
    assertThat(mock.toFile().setExecutable(true)).isTrue();
    assertThat(findGpus("-uCUDA_VISIBLE_DEVICES")).contains("[\"0\",\"1\",\"2\"]");
    assertThat(findGpus("CUDA_VISIBLE_DEVICES=5,7")).contains("[\"0\",\"1\"]");
    assertThat(findGpus("CUDA_VISIBLE_DEVICES=")).contains("[]");
  }

  private String findGpus(String variable) throws Exception {
    List<String> words =
        List.of(
            "env",
            variable,
            "PATH=" + folder + ":" + System.getenv("PATH"),
            CONF.resolve("find-gpus").toString());
    return Command.run("find-gpus", words, Duration.ofSeconds(30)).succeeded().output();
  }

  @ParameterizedTest
  @ValueSource(strings = {SparkHome.NEWEST, SparkHome.OLDEST})
  @Tag("slow")
  void standaloneInBothDeployModes(String version) throws Exception {
    try (Standalone cluster = new Standalone(SparkHome.ofVersion(version), folder)) {
      cluster.start();
      for (String mode : List.of("client", "cluster")) {
        run(
            Submit.stock("standalone-" + mode, version)
                .with("spark.master", cluster.url())
                // Spark leaves these out of a driver that comes through the Master's own port.
                .with(
                    "spark.driver.extraJavaOptions",
                    Submit.QUICK_JVM + " " + JavaModuleOptions.defaultModuleOptions())
                .with("spark.executor.cores=1 spark.standalone.submit.waitAppCompletion=true"),
            "standalone.conf",
            mode);
      }
    }
  }

  @Test
  @Tag("slow")
  void yarnInBothDeployModes() throws Exception {
    try (Yarn cluster = new Yarn(folder)) {
      cluster.start();
      for (String mode : List.of("client", "cluster")) {
        run(
            Submit.stock("yarn-" + mode, Yarn.SPARK)
                .through("env", "HADOOP_CONF_DIR=" + cluster.confFolder())
                .with("spark.master=yarn spark.executor.instances=2")
                .with("spark.yarn.stagingDir", folder.resolve("staging").toString())
                .with(
                    "spark.yarn.jars",
                    "local:" + SparkHome.ofVersion(Yarn.SPARK).folder() + "/jars/*"),
            "yarn.conf",
            mode);
      }
    }
  }

  private void run(Submit submit, String file, String mode) throws Exception {
    Path settings =
        Files.writeString(
            folder.resolve(file),
            Files.readString(CONF.resolve(file))
                .replace("/opt/faro/faro.jar", Workspace.faroJar().toString()));
    Command run =
        submit
            .with("spark.faro.mapPeers=false spark.faro.mode=required")
            .withOptions("--properties-file", settings.toString(), "--deploy-mode", mode)
            .run(JOBS)
            .succeeded();
    assertThat(run.output().contains(Jobs.TAG))
        .as("the driver ran in spark-submit")
        .isEqualTo(mode.equals("client"));
    Command driver = mode.equals("client") ? run : new Command(0, run.log(), containersOutput());
    StockComparison.of(Submit.reference(SparkHome.NEWEST), driver, JOBS)
        .usedOnly("mapped", "read", "write");
  }

  private String containersOutput() throws IOException {
    StringBuilder output = new StringBuilder();
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.filter(each -> each.endsWith("stdout")).toList()) {
        output.append(Files.readString(file));
      }
    }
    return output.toString();
  }
}
