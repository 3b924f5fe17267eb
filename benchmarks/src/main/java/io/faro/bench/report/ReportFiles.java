package io.faro.bench.report;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.jspecify.annotations.Nullable;

/** Where reports go. */
public final class ReportFiles {
  private ReportFiles() {}

  /** Refuses now a file that could not be written after a long benchmark. */
  public static void check(@Nullable Path json) throws IOException {
    if (json != null
        && (Files.isDirectory(json)
            || !Files.isWritable(Files.exists(json) ? json : folderOf(json)))) {
      throw new IllegalArgumentException(
          "Cannot write " + json + "; give --json a file in a writable folder");
    }
  }

  private static Path folderOf(Path file) throws IOException {
    return Files.createDirectories(requireNonNull(file.toAbsolutePath().getParent()));
  }

  public static Path writeJson(@Nullable Path json, String benchmark, Object report)
      throws IOException {
    Path file = jsonFile(json, benchmark);
    ObjectWriter writer = new ObjectMapper().writerWithDefaultPrettyPrinter();
    Path folder = folderOf(file);
    // A rename would replace a link or a device, instead of writing to it.
    if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)
        && !(Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS) && Files.isWritable(folder))) {
      writer.writeValue(file.toFile(), report);
      return file;
    }
    // In one step, so that a benchmark that is killed leaves a whole file.
    Path draft = folder.resolve(file.getFileName() + ".part");
    writer.writeValue(draft.toFile(), report);
    return Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
  }

  static Path jsonFile(@Nullable Path json, String benchmark) {
    return json != null ? json : Workspace.root().resolve("target/bench/" + benchmark + ".json");
  }

  static Report readJson(Path file, String fix) throws IOException {
    try {
      return new ObjectMapper()
          .enable(
              com.fasterxml.jackson.databind.DeserializationFeature
                  .FAIL_ON_MISSING_CREATOR_PROPERTIES)
          .readValue(file.toFile(), Report.class);
    } catch (com.fasterxml.jackson.core.JacksonException e) {
      throw new IllegalArgumentException(file + " is no report of a benchmark" + fix, e);
    }
  }

  public static Path writeHtml(Path json, String page) throws IOException {
    return Files.writeString(Path.of(json.toString().replaceFirst("\\.json$", "") + ".html"), page);
  }
}
