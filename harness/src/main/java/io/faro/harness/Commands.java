package io.faro.harness;

import java.io.IOException;
import java.nio.file.FileSystemException;
import picocli.CommandLine;

/** The command lines of the benchmarks and the soaks. */
public final class Commands {
  @CommandLine.Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Commands() {}

  /** A wrong option or a failed step gives its message and no stack trace. */
  public static CommandLine of(Object root) {
    return new CommandLine(root)
        .addMixin("help", new Commands())
        .setExpandAtFiles(false)
        .setExecutionExceptionHandler((failure, command, parsed) -> report(failure, command));
  }

  private static int report(Exception failure, CommandLine command) throws Exception {
    if (!(failure instanceof IOException || failure instanceof IllegalArgumentException)) {
      throw failure;
    }
    Object words = failure instanceof FileSystemException ? failure : failure.getMessage();
    command.getErr().println("faro: " + words);
    return failure instanceof IOException ? 1 : 2;
  }
}
