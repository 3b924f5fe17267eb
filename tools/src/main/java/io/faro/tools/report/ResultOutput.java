package io.faro.tools.report;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The options {@code --json} and {@code --html}, and the printing that they choose. */
public final class ResultOutput {
  private boolean json;
  private @Nullable Path html;

  /** Throws for any other option. The option's value is the first of the {@code following}. */
  public void takeOption(String word, Queue<String> following) {
    if (word.equals("--json")) {
      json = true;
    } else if (word.equals("--html")) {
      html = pageFile(following.poll());
    } else if (word.startsWith("--html=")) {
      html = pageFile(word.substring("--html=".length()));
    } else {
      throw new IllegalArgumentException("There is no option '" + word + "'");
    }
  }

  public boolean isJson() {
    return json;
  }

  /** The ending keeps a forgotten file name from overwriting the input that comes next. */
  private static Path pageFile(@Nullable String name) {
    if (name == null || !name.matches("(?is).*\\.html?")) {
      throw new IllegalArgumentException("--html needs the name of a file that ends in .html");
    }
    Path file = Path.of(name).toAbsolutePath();
    if (Files.isDirectory(file)
        || !Files.isWritable(Files.exists(file) ? file : file.resolveSibling(""))) {
      throw new IllegalArgumentException(
          "Cannot write "
              + name
              + "; name a file in a folder that exists and that you may write to");
    }
    return file;
  }

  /** Beside JSON it is silent, so that {@code 2>&1} keeps the JSON whole. */
  public void progress(String step, PrintStream err) {
    err.print(json ? "" : Terminal.safe(step) + "\n");
  }

  public void print(Result result, PrintStream out) throws IOException {
    Page page = result.toPage();
    out.println(
        json
            ? JsonMapper.builder()
                .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
                .build()
                .writerWithDefaultPrettyPrinter()
                .writeValueAsString(result)
            : page.toText());
    if (html != null) {
      try {
        // Unlike writeString, this takes a name that was shortened in the middle of a character.
        Files.write(html, page.toHtml().getBytes(StandardCharsets.UTF_8));
      } catch (IOException e) {
        throw new IOException("Cannot write " + html + ": " + e, e);
      }
    }
  }
}
