package io.faro.tools.gain;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/** Lets Spark write event logs, and runs the commands on them. */
final class RealLogs {
  private RealLogs() {}

  /** Returns the log, which is a plain file unless the settings (key=value) say otherwise. */
  static Path write(Path folder, String name, Consumer<SparkSession> work, String... settings)
      throws IOException {
    SparkSession.Builder builder =
        SparkSession.builder()
            .master("local[2]")
            .appName(name)
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", false)
            .config(
                "spark.sql.warehouse.dir", Path.of("target/warehouse").toAbsolutePath().toString())
            .config("spark.sql.shuffle.partitions", 2)
            .config("spark.sql.autoBroadcastJoinThreshold", -1)
            .config("spark.sql.constraintPropagation.enabled", false)
            .config("spark.eventLog.enabled", true)
            .config("spark.eventLog.compress", false)
            .config("spark.eventLog.rolling.enabled", false)
            .config("spark.eventLog.dir", Files.createDirectories(folder).toString());
    Stream.of(settings)
        .map(each -> each.split("=", 2))
        .forEach(pair -> builder.config(pair[0], pair[1]));
    try (SparkSession spark = builder.getOrCreate()) {
      work.accept(spark);
    }
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .filter(file -> !file.getFileName().toString().startsWith("."))
          .findFirst()
          .orElseThrow();
    }
  }

  static void query(SparkSession spark, String name, String sql) {
    spark.sparkContext().setJobDescription(name);
    spark.sql(sql).collectAsList();
  }

  record Output(int status, String out, String err) {
    JsonNode json() throws IOException {
      return new ObjectMapper().readTree(out);
    }
  }

  static Output run(Object... words) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    int status =
        LogCommand.run(
            Stream.of(words).map(Object::toString).toList(),
            new PrintStream(out, true, StandardCharsets.UTF_8),
            new PrintStream(err, true, StandardCharsets.UTF_8));
    return new Output(
        status, out.toString(StandardCharsets.UTF_8), err.toString(StandardCharsets.UTF_8));
  }

  /** The log as if each task and each step between events had taken the same time. */
  static String withEvenTimes(String log) {
    AtomicLong clock = new AtomicLong();
    return Pattern.compile(
            "(\"(?:time|Timestamp|Submission Time|Completion Time|Launch Time|Finish Time)\":)\\d+")
        .matcher(log)
        .replaceAll(field -> "$1" + clock.addAndGet(100))
        .replaceAll("(\"Executor Run Time\":)\\d+", "$1 1000")
        .replaceAll("(\"(?:Shuffle Write|Fetch Wait) Time\":)\\d+", "$1 0");
  }
}
