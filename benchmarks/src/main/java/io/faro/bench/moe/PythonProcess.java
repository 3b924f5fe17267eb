package io.faro.bench.moe;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A benchmark's Python script, which answers each line of its input with a line of JSON. */
final class PythonProcess implements AutoCloseable {
  private final Process process;
  private final String needs;

  /** {@code needs} says what the interpreter must have, for the message if the script fails. */
  PythonProcess(String python, String needs, String script, String... arguments)
      throws IOException {
    this.needs = needs;
    process =
        command(python, script, arguments).redirectError(ProcessBuilder.Redirect.INHERIT).start();
  }

  /** The script sees this checkout's Python package. */
  static ProcessBuilder command(String python, String script, String... arguments) {
    List<String> words =
        new ArrayList<>(
            List.of(
                python,
                Workspace.root().resolve("benchmarks/src/main/python").resolve(script).toString()));
    words.addAll(List.of(arguments));
    ProcessBuilder command = new ProcessBuilder(words);
    command
        .environment()
        .merge(
            "PYTHONPATH",
            Workspace.root().resolve("python").toString(),
            (theirs, ours) -> ours + ":" + theirs);
    command.environment().put("PYTHONDONTWRITEBYTECODE", "1");
    return command;
  }

  JsonNode ask(String line) throws IOException {
    new PrintStream(process.getOutputStream(), true, StandardCharsets.UTF_8).println(line);
    String answer = process.inputReader(StandardCharsets.UTF_8).readLine();
    if (answer == null) {
      throw new IOException(
          "The Python script failed; see above. Give --python an interpreter that has " + needs);
    }
    return new ObjectMapper().readTree(answer);
  }

  @Override
  public void close() {
    org.apache.commons.io.IOUtils.closeQuietly(process.getOutputStream());
    process.onExit().completeOnTimeout(process, 30, TimeUnit.SECONDS).join().destroyForcibly();
  }
}
