package io.faro.bench;

import io.faro.bench.cluster.SetUp;
import io.faro.bench.moe.LayerBench;
import io.faro.bench.moe.ModelBench;
import io.faro.bench.moe.MoeBench;
import io.faro.bench.moe.RingBench;
import io.faro.bench.soak.SoakCommand;
import io.faro.bench.transport.TransportBench;
import java.io.IOException;
import java.nio.file.FileSystemException;
import picocli.CommandLine;

/** The command line that the {@code faro} script passes on. */
@CommandLine.Command(
    name = "faro",
    subcommands = {Demo.class, Main.Bench.class, SoakCommand.class})
public final class Main {
  @CommandLine.Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @CommandLine.Command(
      name = "bench",
      description = "Run a benchmark beside its baseline.",
      subcommands = {
        TransportBench.class,
        ShuffleBench.class,
        TpcdsBench.class,
        MoeBench.class,
        LayerBench.class,
        ModelBench.class,
        RingBench.class
      })
  static final class Bench {}

  private Main() {}

  public static void main(String[] args) {
    System.exit(commandLine().execute(args));
  }

  static CommandLine commandLine() {
    return new CommandLine(new Main())
        .setExpandAtFiles(false)
        .registerConverter(SetUp.class, SetUp::named)
        .setExecutionExceptionHandler(
            (failure, command, parsed) -> {
              if (!(failure instanceof IOException
                  || failure instanceof IllegalArgumentException)) {
                throw failure;
              }
              command
                  .getErr()
                  .println(
                      "faro: "
                          + (failure instanceof FileSystemException
                              ? failure
                              : failure.getMessage()));
              return failure instanceof IOException ? 1 : 2;
            });
  }
}
