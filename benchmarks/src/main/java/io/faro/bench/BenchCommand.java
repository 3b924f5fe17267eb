package io.faro.bench;

import io.faro.bench.cluster.SetUp;
import io.faro.bench.moe.LayerBench;
import io.faro.bench.moe.ModelBench;
import io.faro.bench.moe.MoeBench;
import io.faro.bench.moe.RingBench;
import io.faro.bench.report.SpeedChart;
import io.faro.bench.transport.TransportBench;
import io.faro.harness.Commands;
import picocli.CommandLine;

/** The command line that the {@code faro} script passes on. */
@CommandLine.Command(
    name = "faro",
    subcommands = {Demo.class, BenchCommand.Bench.class})
public final class BenchCommand {
  @CommandLine.Command(
      name = "bench",
      description = "Run a benchmark beside its baseline.",
      subcommands = {
        TransportBench.class,
        ShuffleBench.class,
        SuiteBench.Tpcds.class,
        SuiteBench.Tpch.class,
        SuiteBench.Etl.class,
        SuiteBench.SingleOperators.class,
        MoeBench.class,
        LayerBench.class,
        ModelBench.class,
        RingBench.class,
        SpeedChart.class
      })
  static final class Bench {}

  private BenchCommand() {}

  public static void main(String[] args) {
    System.exit(commandLine().execute(args));
  }

  static CommandLine commandLine() {
    return Commands.of(new BenchCommand()).registerConverter(SetUp.class, SetUp::named);
  }
}
