package io.faro.bench.moe;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.bench.cluster.Workspace;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The process that times PyTorch and Triton, one case at a time and on the same routing. */
final class PythonPeers implements AutoCloseable {
  private final Process process;
  private final Path ids = Files.createTempFile("faro-moe", ".ids");

  PythonPeers(String python) throws IOException {
    process =
        new ProcessBuilder(
                python,
                Workspace.root().resolve("benchmarks/src/main/python/moe_peers.py").toString())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
  }

  List<Timing> measure(MoeCase shape, double copyRate) throws IOException {
    try (FileChannel file =
        FileChannel.open(ids, StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING)) {
      file.write(shape.ids(0));
    }
    new PrintStream(process.getOutputStream(), true, StandardCharsets.UTF_8)
        .println(
            shape.tokens()
                + " "
                + shape.hidden()
                + " "
                + shape.topK()
                + " "
                + shape.experts()
                + " "
                + ids);
    String answer = process.inputReader(StandardCharsets.UTF_8).readLine();
    if (answer == null) {
      throw new IOException(
          "The Python peers failed; see above. Give --python an interpreter that has torch and triton, or pass --no-peers");
    }
    List<Timing> timings = new ArrayList<>();
    for (Map.Entry<String, JsonNode> way : new ObjectMapper().readTree(answer).properties()) {
      for (Map.Entry<String, JsonNode> operation : way.getValue().properties()) {
        timings.add(
            new Timing(
                shape.name(),
                operation.getKey(),
                way.getKey(),
                operation.getValue().asDouble(),
                shape.fewestBytes(false),
                Timing.DEVICE_COPY,
                copyRate));
      }
    }
    return timings;
  }

  @Override
  public void close() throws IOException {
    Files.deleteIfExists(ids);
    org.apache.commons.io.IOUtils.closeQuietly(process.getOutputStream());
    process.onExit().completeOnTimeout(process, 30, TimeUnit.SECONDS).join().destroyForcibly();
  }
}
