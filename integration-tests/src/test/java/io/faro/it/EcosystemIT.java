package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.MavenJars;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Other projects give the same answers with Faro as without it, on PySpark 4.1. */
@Tag("slow")
class EcosystemIT {
  private static final String WITH_CONNECT =
      "python=3.12 " + Conda.PYSPARK + " grpcio=1.78.1 grpcio-status=1.78.1 zstandard=0.25.0";
  private static final List<String> TABLE_FORMATS =
      List.of(
          "io.delta:delta-spark_4.1_2.13:4.1.0",
          "io.delta:delta-storage:4.1.0",
          "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0");

  @TempDir Path folder;

  private static Command run(Wheel wheel, String script, String name, String... arguments)
      throws Exception {
    List<String> words =
        new ArrayList<>(
            List.of(
                "SPARK_SCALA_VERSION=2.13",
                wheel.python(),
                Conda.SCRIPTS + "/" + script + ".py",
                name));
    words.addAll(List.of(arguments));
    return wheel.run(script + "-" + name, words.toArray(String[]::new)).succeeded();
  }

  /** What follows the tag, which a progress bar may precede. */
  private static List<String> tagged(Command run, String tag) {
    return run.output()
        .lines()
        .filter(line -> line.contains("@" + tag + " "))
        .map(line -> line.substring(line.indexOf("@" + tag + " ") + tag.length() + 2).strip())
        .toList();
  }

  private static long number(Command run, String tag) {
    return Long.parseLong(tagged(run, tag).get(0));
  }

  @Test
  void deltaIcebergPandasConnectAndARestartedStream() throws Exception {
    Wheel wheel = Wheel.installFor(WITH_CONNECT, folder);
    List<String> jars = new ArrayList<>();
    for (String coordinates : TABLE_FORMATS) {
      jars.add(MavenJars.get(coordinates).toString());
    }
    String[] arguments = {String.join(",", jars), Integer.toString(Daemons.freePort())};
    Command stock = run(wheel, "ecosystem", "stock", arguments);
    Command faro = run(wheel, "ecosystem", "faro", arguments);

    assertThat(tagged(faro, "answer")).hasSize(5).isEqualTo(tagged(stock, "answer"));
    for (String each : List.of("delta", "iceberg", "pandas", "connect")) {
      assertThat(number(faro, "dropped " + each)).as(each).isGreaterThan(100_000);
    }
    assertThat(number(faro, "dropped stream")).isZero();
    assertThat(faro.output()).containsPattern("Shared memory +[1-9]").contains("A faster sort");
  }

  @Test
  void besideCometTheBlocksLeaveTcp() throws Exception {
    Wheel wheel = Wheel.installFor(Conda.PYSPARK, folder);
    String comet = MavenJars.get(MavenJars.COMET).toString();
    Command alone = run(wheel, "beside_comet", "alone", comet);
    Command faro = run(wheel, "beside_comet", "faro", comet);

    assertThat(tagged(faro, "answer")).hasSize(4).isEqualTo(tagged(alone, "answer"));
    long carried = number(faro, "shm.bytes");
    assertThat(carried).isGreaterThan(60_000_000);
    assertThat(number(faro, "tcp.blocks") + number(faro, "remote.retries")).isZero();
    assertThat(number(alone, "loopback")).isGreaterThan(carried * 3 / 4);
    assertThat(number(faro, "loopback")).isLessThan(carried / 4);
    assertThat(faro.output()).containsPattern("Faro is active beside\\s+\\S+CometShuffleManager");
  }
}
