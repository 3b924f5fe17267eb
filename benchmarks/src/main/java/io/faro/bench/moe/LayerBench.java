package io.faro.bench.moe;

import static io.faro.tools.report.TextTable.format;
import static java.util.Objects.requireNonNull;

import io.faro.bench.report.JsonOption;
import io.faro.moe.Device;
import io.faro.moe.DeviceBuffer;
import io.faro.moe.DeviceStream;
import io.faro.moe.ElementType;
import io.faro.moe.MoeConfig;
import io.faro.moe.MoeContext;
import io.faro.moe.MoeLayer;
import io.faro.moe.MoeModel;
import io.faro.moe.model.ModelFiles;
import io.faro.moe.model.Safetensors;
import io.faro.tools.report.TextTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** One OLMoE-shaped layer on GPU 0, in turns with transformers. */
@CommandLine.Command(
    name = "moe-layer",
    description =
        "A whole OLMoE-shaped MoE layer on GPU 0, beside transformers. It needs 16 GB there.")
public final class LayerBench implements Callable<Integer> {
  private static final int TOKENS = 16_384;
  private static final int CALLS = 20;
  private static final int TURNS = 5;
  private static final String FARO = "faro";

  /** A few tokens have two experts so close that rounding decides between them. */
  private static final double MIN_AGREEING_SHARE = 0.999;

  private static final double MAX_RELATIVE_ERROR = 0.01;

  @CommandLine.Option(
      names = "--python",
      paramLabel = "FILE",
      description = "An interpreter that has torch and transformers 5 (default: python3).")
  String python = "python3";

  @CommandLine.Mixin JsonOption json = new JsonOption();

  private final Map<String, List<Double>> milliseconds = new LinkedHashMap<>();

  @Override
  public Integer call() throws IOException {
    json.check();
    String gpu = MoeBench.requireGpu();
    List<StageTiming.Turn> turns;
    Path folder = Files.createTempDirectory("faro-layer");
    try (PythonProcess peer =
        new PythonProcess(
            python,
            "torch and transformers 5",
            "moe_layer_peer.py",
            folder.toString(),
            Integer.toString(TOKENS),
            Integer.toString(CALLS))) {
      peer.ask(""); // The warm-up, after which the checkpoint is there.
      alternate(folder, peer);
      turns =
          StageApplication.run(
              StageTiming.class,
              StageTiming.Turn.class,
              1,
              Map.of("spark.master", "local-cluster[1,1,8192]", "spark.executor.memory", "8g"),
              folder.toString());
    } finally {

      org.apache.commons.io.file.PathUtils.deleteDirectory(folder);
    }
    TextTable grid =
        new TextTable(
            gpu + ", bf16, " + TOKENS + " tokens (medians)",
            "way | ms | million tokens/s | Faro's gain");
    for (String way : milliseconds.keySet()) {
      double ms = median(way);
      grid.add(
          way,
          format("%.2f", ms),
          format("%.2f", TOKENS / ms / 1e3),
          format("%.2fx", ms / median(FARO)));
    }
    System.out.print(grid.toText());
    TextTable stage =
        new TextTable(
            "DataFrame to DataFrame, on one executor of one core (medians)",
            "column | rows/s | ms | of which in the rank");
    turns.forEach(
        turn ->
            stage.add(
                turn.column(),
                format("%.0f", turn.rows() / turn.seconds()),
                format("%.0f", 1000 * turn.seconds()),
                turn.milliseconds().toString()));
    System.out.print(stage.toText());
    json.write("moe-layer", Map.of("gpu", gpu, "layer", milliseconds, "stage", turns));
    return 0;
  }

  private double median(String way) {
    return Timing.median(requireNonNull(milliseconds.get(way)));
  }

  private void note(String way, double ms) {
    milliseconds.computeIfAbsent(way, key -> new ArrayList<>()).add(ms);
  }

  private void alternate(Path folder, PythonProcess peer) throws IOException {
    MoeModel model = MoeModel.open(folder, 0);
    MoeConfig config = model.config(1, TOKENS, ElementType.BF16);
    try (MoeContext context = MoeContext.open(config, Device.cuda(0));
        MoeLayer layer = model.load(context)) {
      DeviceStream stream = context.newStream();
      DeviceBuffer tokens = context.allocate(2L * TOKENS * config.hidden());
      DeviceBuffer output = context.allocate(tokens.sizeBytes());
      DeviceBuffer ids = context.allocate(4L * TOKENS * config.topK());
      DeviceBuffer weights = context.allocate(ids.sizeBytes());
      tokens.write(ElementType.BF16.encode(expected(folder, "input")), stream);
      for (int turn = -1; turn < TURNS; turn++) {
        output.fill((byte) -1, stream);
        layer.apply(tokens, ids, weights, output, TOKENS, stream);
        stream.synchronize();
        long startNanos = System.nanoTime();
        for (int call = 0; call < CALLS; call++) {
          layer.apply(tokens, ids, weights, output, TOKENS, stream);
        }
        stream.synchronize();
        if (turn >= 0) {
          note(FARO, (System.nanoTime() - startNanos) / 1e6 / CALLS);
          peer.ask("").properties().forEach(way -> note(way.getKey(), way.getValue().asDouble()));
        }
      }
      check(
          ElementType.BF16.decode(output.read(stream)),
          expected(folder, "output"),
          config.hidden());
    }
  }

  private static float[] expected(Path folder, String name) throws IOException {
    return new Safetensors(new ModelFiles.Local(folder), "expected.safetensors")
        .get(name)
        .toFloats();
  }

  private static void check(float[] got, float[] wanted, int hidden) throws IOException {
    int agreeing = 0;
    for (int start = 0; start < got.length; start += hidden) {
      double error = 0;
      double size = 0;
      for (int i = start; i < start + hidden; i++) {
        error += Math.pow(got[i] - wanted[i], 2);
        size += Math.pow(wanted[i], 2);
      }
      agreeing += Math.sqrt(error / size) < MAX_RELATIVE_ERROR ? 1 : 0;
    }
    String finding = agreeing + " of " + TOKENS + " outputs are within 1% of transformers' in fp32";
    if (agreeing < MIN_AGREEING_SHARE * TOKENS) {
      throw new IOException("Only " + finding);
    }
    System.out.println(finding);
  }
}
