package io.faro.tools.gain;

import static io.faro.tools.gain.RealLogs.run;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.zip.GZIPOutputStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Logs as Spark writes them, as they are cut off, and as users keep them. */
class LogFormsTest {
  private static final int JOBS = 6;

  @TempDir Path folder;

  private static void jobs(SparkSession spark) {
    for (int job = 0; job < JOBS; job++) {
      JavaSparkContext.fromSparkContext(spark.sparkContext())
          .parallelize(List.of(1, 2, 3), 2)
          .repartition(2)
          .count();
    }
  }

  private static JsonNode only(Object log) throws IOException {
    JsonNode applications = run("qualify", "--json", log).json().get("applications");
    assertThat(applications).hasSize(1);
    return applications.get(0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"none", "lz4", "lzf", "snappy", "zstd"})
  void everyCodecIsReadWholeAndCutOffAnywhere(String codec) throws IOException {
    Path log =
        RealLogs.write(
            folder.resolve("logs"),
            "jobs",
            LogFormsTest::jobs,
            "spark.eventLog.compress=" + !codec.equals("none"),
            "spark.eventLog.compression.codec=" + codec);
    JsonNode whole = only(log.toUri());
    assertThat(whole.get("queryCount").asInt()).isEqualTo(JOBS);
    assertThat(whole.at("/queries/0/query/tasks/shuffledRows").asInt()).isEqualTo(3);
    assertThat(whole.at("/application/warning").asText()).isEmpty();

    byte[] bytes = Files.readAllBytes(log);
    Path cut = folder.resolve(log.getFileName() + ".inprogress");
    Files.write(cut, Arrays.copyOf(bytes, bytes.length * 9 / 10));
    assertThat(only(cut).get("queryCount").asInt()).isPositive();
    assertThat(only(cut).at("/application/warning").asText()).isNotEmpty();
    SplittableRandom random = new SplittableRandom(1);
    for (int round = 0; round < 20; round++) {
      Files.write(cut, Arrays.copyOf(bytes, round == 0 ? 0 : random.nextInt(bytes.length - 100)));
      RealLogs.Output output = run("qualify", cut);
      assertThat(output.out() + output.err()).containsAnyOf("Incomplete logs", "skipped " + cut);
    }
  }

  @Test
  void aRollingLogIsOneApplicationAlsoWhileItIsWritten() throws IOException {
    Path logs = folder.resolve("logs");
    Path log =
        RealLogs.write(
            logs,
            "rolling",
            spark -> {
              jobs(spark);
              assertThat(run("qualify", logs).out()).contains("rolling", "Incomplete logs");
            },
            "spark.eventLog.rolling.enabled=true");
    String id = log.getFileName().toString().replace("eventlog_v2_", "");
    List<String> lines = Files.readAllLines(log.resolve("events_1_" + id));
    for (int part = 0; part < 11; part++) {
      Files.write(
          log.resolve("events_" + (part + 1) + "_" + id),
          lines.subList(part * lines.size() / 11, (part + 1) * lines.size() / 11));
    }
    JsonNode application = only(logs + "/eventlog*");
    assertThat(application.findValuesAsText("state")).hasSize(JOBS).containsOnly("FINISHED");
    assertThat(application.findValuesAsText("shuffledRows")).containsOnly("3");
    assertThat(only(log + "/events_*")).isEqualTo(application);

    Files.move(log.resolve("events_6_" + id), log.resolve("events_6_" + id + ".compact"));
    assertThat(run("qualify", log).out()).contains("compacted this log");
    Files.delete(log.resolve("appstatus_" + id));
    assertThat(run("qualify", log).err()).contains("appstatus");
  }

  @Test
  void aLogThatAUserHasSavedGivesTheSameAndOtherFilesAreNamed() throws IOException {
    Path log = RealLogs.write(folder.resolve("logs"), "größe", LogFormsTest::jobs);
    String text = Files.readString(log);
    Path saved = folder.resolve("my log 10:30 [1].json");
    for (var charset : List.of(StandardCharsets.UTF_8, StandardCharsets.UTF_16LE)) {
      Files.writeString(saved, "\uFEFF" + text.replace("\n", "\r\n\r\n"), charset);
      assertThat(only(saved).get("queries")).isEqualTo(only(log).get("queries"));
      assertThat(only(saved).at("/application/name").asText()).isEqualTo("größe");
    }

    Path logs = log.getParent();
    Files.writeString(logs.resolve("notes.txt"), "some notes");
    Files.writeString(logs.resolve("other.json"), "{\"Event\":\"a party\"}");
    Files.write(logs.resolve("logs.zip"), new byte[] {'P', 'K', 3, 4});
    Files.writeString(logs.resolve("wrong.zstd"), "no frame");
    Files.createSymbolicLink(logs.resolve("loop"), logs);
    RealLogs.Output output = run("qualify", logs, log, "absent");
    assertThat(output.status()).isZero();
    assertThat(output.out())
        .contains(
            "notes.txt: it is no event log",
            "other.json: ",
            "logs.zip: it is an archive",
            "wrong.zstd: ",
            "absent: there is no such file")
        .doesNotContain("#2");
    assertThat(only(logs).get("queryCount").asInt()).isEqualTo(JOBS);
    assertThat(run("qualify", logs.resolve("notes.txt")).status()).isEqualTo(1);
  }

  @Test
  void logsThatAreOnlyNamedLikeThoseOfDatabricksStayApart() throws IOException {
    Path log = RealLogs.write(folder.resolve("logs"), "jobs", LogFormsTest::jobs);
    Files.copy(log, log.resolveSibling("eventlog-2026-01-01"));
    Files.move(log, log.resolveSibling("eventlog-2026-01-02"));
    assertThat(RealLogs.run("qualify", "--json", log.getParent()).json().get("applications"))
        .hasSize(2);
  }

  @Test
  void aRolledFolderOfDatabricksIsOneApplicationAndPhotonGetsNoPromise() throws IOException {
    Path log = RealLogs.write(folder.resolve("logs"), "jobs", LogFormsTest::jobs);
    List<String> lines = Files.readAllLines(log);
    Path rolled = Files.createDirectory(folder.resolve("123"));
    // The clock was set back between the first two.
    List<String> names =
        List.of("eventlog-2026-10-25--02-30.gz", "eventlog-2026-10-25--02-00.gz", "eventlog");
    for (String engine : List.of("STANDARD", "PHOTON")) {
      for (int part = 0; part < 3; part++) {
        String text =
            "{\"Event\":\"DBCEventLoggingListenerMetadata\",\"Spark Version\":\"3.5.0\",\"Rollover Number\":%d}\n"
                    .formatted(part)
                + String.join(
                        "\n",
                        lines.subList(
                            Math.max(1, part * lines.size() / 3), (part + 1) * lines.size() / 3))
                    .replace(
                        "\"Spark Properties\":{",
                        "\"Spark Properties\":{\"spark.databricks.clusterUsageTags.runtimeEngine\":\""
                            + engine
                            + "\",");
        OutputStream file = Files.newOutputStream(rolled.resolve(names.get(part)));
        try (OutputStream out = part < 2 ? new GZIPOutputStream(file) : file) {
          out.write(text.getBytes(StandardCharsets.UTF_8));
        }
      }
      JsonNode application = only(rolled);
      assertThat(application.at("/application/sparkVersion").asText()).isEqualTo("3.5.0");
      assertThat(application.findValuesAsText("state")).hasSize(JOBS).containsOnly("FINISHED");
      assertThat(application.findValuesAsText("shuffledRows")).containsOnly("3");
      assertThat(only(rolled + "/*")).isEqualTo(application);
    }
    assertThat(only(rolled).at("/obstacles/0").asText()).contains("Photon");
    assertThat(only(rolled).findValuesAsText("high")).containsOnly("1.0");
  }

  @Test
  void aLogFromAJsonToolOrWithoutTheStartsOfItsJobsGivesTheSameTasks() throws IOException {
    Path log = RealLogs.write(folder.resolve("logs"), "jobs", LogFormsTest::jobs);
    ObjectMapper sorting =
        new ObjectMapper()
            .enable(
                SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS, SerializationFeature.INDENT_OUTPUT);
    List<Object> events = sorting.readerFor(Object.class).readValues(log.toFile()).readAll();
    Path changed = folder.resolve("changed");
    sorting.writer().writeValues(changed.toFile()).writeAll(events).close();
    assertThat(only(changed).get("queries")).isEqualTo(only(log).get("queries"));
    sorting.writeValue(changed.toFile(), events);
    assertThat(only(changed).get("queries")).isEqualTo(only(log).get("queries"));

    Files.write(
        changed,
        Files.readAllLines(log).stream()
            .filter(line -> !line.contains("SparkListenerJobStart"))
            .toList());
    assertThat(only(changed).findValues("tasks"))
        .containsExactlyInAnyOrderElementsOf(only(log).findValues("tasks"));
    assertThat(only(changed).findValuesAsText("state")).containsOnly("FINISHED");
  }
}
