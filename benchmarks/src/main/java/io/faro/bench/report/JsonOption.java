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
import picocli.CommandLine;

/** The {@code --json} option of the benchmarks, and the file that it names. */
public final class JsonOption {
  @CommandLine.Option(
      names = "--json",
      paramLabel = "FILE",
      description =
          "Where to write the results (default: in target/bench). Those on Spark put an HTML report beside it.")
  @Nullable Path json;

  /** Refuses now a file that could not be written after a long benchmark. */
  public void check() throws IOException {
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

  Path fileOf(String benchmark) {
    return json != null ? json : Workspace.root().resolve("target/bench/" + benchmark + ".json");
  }

  /** Writes the results, and says where. */
  public void write(String benchmark, Object results) throws IOException {
    System.out.println("Wrote " + writeQuietly(benchmark, results));
  }

  Path writeQuietly(String benchmark, Object report) throws IOException {
    Path file = fileOf(benchmark);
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
}
