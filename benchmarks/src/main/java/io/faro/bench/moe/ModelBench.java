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
        "A whole OLMoE-shaped model on GPU 0, beside transformers, and on a DataFrame. It needs 40 GB there.")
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
        new TextTable(gpu + ", bf16, batches of 32 x 512 tokens", "way | tokens/s | of Faro's");
    for (Map.Entry<String, JsonNode> way : rates.properties()) {
      double rate = way.getValue().asDouble();
      double share = 100 * rate / rates.path("Faro").asDouble();
      table.add(way.getKey(), format("%.0f", rate), format("%.0f%%", share));
    }
    System.out.print(table.toText());
    json.write("moe-model", Map.of(gpu, rates));
    return 0;
  }
}
