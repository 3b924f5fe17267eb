package io.faro.bench.moe;

import static io.faro.tools.report.TextTable.format;

import io.faro.bench.report.JsonOption;
import io.faro.moe.Device;
import io.faro.moe.MoeContext;
import io.faro.tools.report.TextTable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** Runs the MoE cases on GPU 0. */
@CommandLine.Command(
    name = "moe",
    description =
        "MoE dispatch and combine on GPU 0, beside a device copy, PyTorch and Triton. It needs 32 GB there.")
public final class MoeBench implements Callable<Integer> {
  @CommandLine.Option(
      names = "--python",
      paramLabel = "FILE",
      description = "An interpreter that has torch and triton (default: python3).")
  String python = "python3";

  @CommandLine.Mixin JsonOption json = new JsonOption();

  @Override
  public Integer call() throws IOException {
    json.check();
    String gpu = requireGpu();
    List<Timing> timings = new ArrayList<>();
    try (PythonPeers peers = new PythonPeers(python)) {
      for (MoeCase shape : MoeCase.ALL) {
        System.err.println("Measuring " + shape);
        List<Timing> own = OneRank.measure(shape);
        timings.addAll(own);
        timings.addAll(peers.measure(shape, own.get(0).baselineRate()));
      }
    }
    for (String path : List.of("ipc", "transport")) {
      System.err.println("Measuring two executors by " + path);
      timings.add(twoExecutors(path));
    }
    TextTable grid =
        new TextTable(
            gpu + ", bf16 (medians)", "case | operation | way | us | GB/s | share | of GB/s | of");
    for (Timing each : timings) {
      double rate = each.bytes() / each.microseconds();
      grid.add(
          each.shape(),
          each.operation(),
          each.way(),
          format("%.1f", each.microseconds()),
          format("%.0f", rate / 1e3),
          format("%.1f%%", 100 * rate / each.baselineRate()),
          format("%.0f", each.baselineRate() / 1e3),
          each.baseline());
    }
    System.out.print(grid.toText());
    json.write("moe", Map.of(gpu, timings));
    return 0;
  }

  /** The name of GPU 0. */
  static String requireGpu() throws IOException {
    try (MoeContext probe = MoeContext.open(MoeCase.large(1).config(1), Device.cuda(0))) {
      return probe.deviceName();
    } catch (IllegalStateException e) {
      throw new IOException("This needs a GPU. " + e.getMessage(), e);
    }
  }

  private static Timing twoExecutors(String path) throws IOException {
    Map<String, String> settings =
        Map.of("spark.faro.moe.transportOnly", Boolean.toString(path.equals("transport")));
    return StageApplication.run(TwoExecutors.class, Timing.class, 2, settings).get(0);
  }
}
