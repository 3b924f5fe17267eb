package io.faro.bench.moe;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The process that times PyTorch and Triton, one case at a time and on the same routing. */
final class PythonPeers implements AutoCloseable {
  private final PythonProcess process;
  private final Path ids = Files.createTempFile("faro-moe", ".ids");

  PythonPeers(String python) throws IOException {
    process = new PythonProcess(python, "torch and triton", "moe_peers.py");
  }

  List<Timing> measure(MoeCase shape, double copyRate) throws IOException {
    try (FileChannel file =
        FileChannel.open(ids, StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING)) {
      file.write(shape.ids(0));
    }
    JsonNode answer =
        process.ask(
            "%s %s %s %s %s"
                .formatted(shape.tokens(), shape.hidden(), shape.topK(), shape.experts(), ids));

    List<Timing> timings = new ArrayList<>();
    for (Map.Entry<String, JsonNode> way : answer.properties()) {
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
    process.close();
  }
}
