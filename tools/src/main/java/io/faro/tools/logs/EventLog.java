package io.faro.tools.logs;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.faro.tools.report.Terminal;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.zip.GZIPInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.deploy.history.EventLogFileReader;

/**
 * The files of one application's log. Spark's reader opens them. Their events are taken as plain
 * JSON, since Spark's classes for them differ between versions, and a log may be from any.
 */
public record EventLog(String name, FileSystem system, List<Path> files) {
  /** The event with which Databricks starts each file of a log. */
  static final String DATABRICKS_START = "DBCEventLoggingListenerMetadata";

  private static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .streamReadConstraints(
                  StreamReadConstraints.builder()
                      .maxStringLength(Integer.MAX_VALUE)
                      .maxNestingDepth(20_000)
                      .build())
              .build());

  /** These can hold many megabytes, and nothing here needs them. */
  private static final Set<String> UNUSED_FIELDS =
      Set.of("physicalPlanDescription", "Classpath Entries");

  /**
   * Gives each query to {@code sink} soon after its end. Of a log that was cut off, it reads what
   * is there.
   *
   * @throws IOException if not even one event can be read
   */
  public Application read(Replay.Sink sink) throws IOException {
    Replay replay = new Replay(name, sink);
    String warning =
        files.get(0).getName().endsWith(".compact")
            ? "A History Server has compacted this log, which removed its earlier queries."
            : "";
    for (Path file : files) {
      try {
        readFile(
            system,
            file,
            replay.isEmpty(),
            event -> {
              replay.accept(event);
              return true;
            });
      } catch (IOException | RuntimeException | InternalError e) {
        if (replay.isEmpty() && files.size() == 1) {
          throw new IOException(
              e instanceof JsonProcessingException ? noLog() : Terminal.describe(e), e);
        }
        warning =
            file.getName() + " is cut off or damaged, so its events count only up to that place.";
      }
    }
    if (replay.isEmpty()) {
      throw new IOException("it holds no event yet");
    }
    return replay.finish(warning);
  }

  /** The place of a file in a log of Databricks. One that does not say comes last. */
  static int rolloverOf(FileSystem system, Path file) {
    int[] number = {Integer.MAX_VALUE};
    try {
      readFile(
          system,
          file,
          true,
          event -> {
            number[0] = event.path("Rollover Number").asInt(number[0]);
            return false;
          });
    } catch (IOException e) {
      return Integer.MAX_VALUE; // Reading the log will say what is wrong.
    }
    return number[0];
  }

  /** {@code events} says whether it wants more. */
  private static void readFile(
      FileSystem system, Path file, boolean isFirst, Predicate<ObjectNode> events)
      throws IOException {
    try (InputStream in = open(system, file);
        JsonParser parser = JSON.createParser(in)) {
      boolean mayBeNoLog = isFirst;
      for (JsonToken start = parser.nextToken(); start != null; start = parser.nextToken()) {
        // A JSON tool may have put the events in an array.
        if (start != JsonToken.START_ARRAY && start != JsonToken.END_ARRAY) {
          if (!events.test(readEvent(parser, mayBeNoLog))) {
            return;
          }
          mayBeNoLog = false;
        }
      }
    }
  }

  private static InputStream open(FileSystem system, Path file) throws IOException {
    // Spark takes any other ending, such as .json, for the name of a codec too.
    if (file.getName().matches("(?s).*\\.(lz4|lzf|snappy|zstd)(\\.inprogress|\\.compact)?")) {
      return EventLogFileReader.openEventLog(file, system);
    }
    return file.getName().endsWith(".gz")
        ? new GZIPInputStream(system.open(file))
        : system.open(file);
  }

  /**
   * Another JSON file may be one huge object, so nothing nested is kept until a log shows that it
   * is one.
   */
  private static ObjectNode readEvent(JsonParser parser, boolean mayBeNoLog) throws IOException {
    ObjectNode event = JSON.createObjectNode();
    for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
      boolean isNested = !parser.nextToken().isScalarValue();
      if (UNUSED_FIELDS.contains(field) || (isNested && mayBeNoLog && !event.has("Event"))) {
        parser.skipChildren();
      } else {
        event.set(field, parser.readValueAsTree());
      }
    }
    if (!event.has("Event")) {
      throw new JsonParseException(parser, "no event");
    }
    return event;
  }

  private String noLog() {
    return name.matches("(?is).*\\.(zip|tar\\.gz|tgz|tar|bz2|xz|zst)")
        ? "it is an archive; unpack it first"
        : "it is no event log of Spark's";
  }
}
