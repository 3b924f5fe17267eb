package io.faro.bench.moe;

import static io.faro.tools.report.TextTable.format;

import com.fasterxml.jackson.databind.JsonNode;
import io.faro.bench.report.JsonOption;
import io.faro.tools.report.TextTable;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** A whole model on GPU 0, in turns with transformers. */
@CommandLine.Command(
    name = "moe-model",
    description =
        "Whole models of four shapes on GPU 0, beside compiled transformers, and on a DataFrame. It needs 80 GB there.")
public final class ModelBench implements Callable<Integer> {
  private static final String NEEDS = "torch for CUDA, transformers 5, jpype1, pyspark and pyarrow";

  @CommandLine.Option(
      names = "--python",
      paramLabel = "FILE",
      description = "An interpreter that has " + NEEDS + " (default: python3).")
  String python = "python3";

  @CommandLine.Mixin JsonOption json = new JsonOption();

  @Override
  public Integer call() throws IOException {
    json.check();
    String gpu = MoeBench.requireGpu();
    JsonNode rates;
    try (PythonProcess script = new PythonProcess(python, NEEDS, "moe_model.py")) {
      rates = script.ask("");
    }
    TextTable table =
        new TextTable(gpu + ", tokens a second", "case | transformers | Faro | gain | worst error");
    for (Map.Entry<String, JsonNode> each : rates.properties()) {
      JsonNode figures = each.getValue();
      double own = figures.path("Faro").asDouble();
      double peer = figures.path("transformers").asDouble();
      table.add(
          each.getKey(),
          format("%.0f", peer),
          format("%.0f", own),
          format("%.2fx", own / peer),
          figures.has("error") ? format("%.1f%%", 100 * figures.path("error").asDouble()) : "-");
    }
    System.out.print(table.toText());
    json.write("moe-model", Map.of(gpu, rates));
    return 0;
  }
}
