package io.faro.tools.gain;

import io.faro.tools.report.Result;
import io.faro.tools.report.ResultOutput;
import io.faro.tools.report.Terminal;
import java.io.IOException;
import java.io.PrintStream;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;

/** The command lines of {@code qualify} and {@code compare}. */
public final class LogCommand {
  private static final String USAGE =
      """
      usage: faro qualify [OPTION...] LOG...   Rank applications and queries by what Faro would gain.
             faro compare [OPTION...] LOG LOG  Put two runs side by side, query by query.
        --json       Print JSON.
        --html FILE  Also write one page with charts. The name must end in .html.
      A LOG is an event log of Spark's or a folder of them, as a path or a URI of Hadoop's such as hdfs:///logs.
      The exit status is 0 if there is a result, 1 if no log can be read, and 2 for a wrong option.""";

  private final boolean compares;
  private final List<String> names = new ArrayList<>();
  private final ResultOutput output = new ResultOutput();

  private LogCommand(boolean compares) {
    this.compares = compares;
  }

  /** The first word is the command's name. Returns the exit status. */
  public static int run(List<String> words, PrintStream out, PrintStream err) {
    if (words.contains("--help") || words.contains("-h")) {
      out.println(USAGE);
      return 0;
    }
    LogCommand command = new LogCommand(words.get(0).equals("compare"));
    try {
      command.parse(new ArrayDeque<>(words.subList(1, words.size())));
    } catch (IllegalArgumentException e) {
      err.println("faro: " + Terminal.safe(String.valueOf(e.getMessage())) + "\n" + USAGE);
      return 2;
    }
    Logs logs =
        new Logs(
            SparkHadoopUtil.get().newConfiguration(new SparkConf()),
            step -> command.output.progress(step, err));
    try {
      command.output.print(command.find(logs), out);
      return 0;
    } catch (IOException e) {
      Logs.describe(logs.skipped())
          .forEach(line -> err.println("faro: skipped " + Terminal.safe(line)));
      err.println("faro: " + Terminal.safe(String.valueOf(e.getMessage())));
      return 1;
    }
  }

  private void parse(Queue<String> words) {
    while (!words.isEmpty()) {
      String word = words.remove();
      if (word.startsWith("-")) {
        output.takeOption(word, words);
      } else {
        names.add(word);
      }
    }
    if (compares ? names.size() != 2 : names.isEmpty()) {
      throw new IllegalArgumentException(
          compares ? "compare takes two logs, not " + names.size() : "qualify needs a log");
    }
  }

  private Result find(Logs logs) throws IOException {
    return compares
        ? Comparison.of(logs, names.get(0), names.get(1))
        : Ranking.of(logs, names, output.isJson());
  }
}
