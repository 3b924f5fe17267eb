package io.faro.tools.verify;

import io.faro.spark.conf.FaroClasses;
import io.faro.spark.conf.Release;
import io.faro.sql.conf.SqlSettings;
import io.faro.tools.report.ResultOutput;
import io.faro.tools.report.Terminal;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;

/** The command line of {@code verify}. */
public final class VerifyCommand {
  private static final String USAGE =
      """
      usage: faro verify [OPTION...] FILE... [-- SPARK-SUBMIT-OPTION...]
      Runs each query with Faro's SQL rules off and on, and compares the answers and the times. It writes no table.
        --runs N     Run each query N times each way, and report the fastest (default: 2).
        --json       Print JSON.
        --html FILE  Also write one page with a chart. The name must end in .html.
      A FILE has statements with semicolons between them, or is a folder of .sql files. All run in one session, in order.
      The exit status is 0 if all answers are equal, 1 if not, and 2 for a wrong option, file or statement.""";

  private final ResultOutput output = new ResultOutput();
  private final List<SqlStatement> statements = new ArrayList<>();
  private int runs = 2;

  private VerifyCommand() {}

  /** Returns the exit status. */
  public static int run(List<String> words, PrintStream out, PrintStream err) {
    if (words.contains("--help") || words.contains("-h")) {
      out.println(USAGE);
      return 0;
    }
    VerifyCommand command = new VerifyCommand();
    try {
      command.parse(new ArrayDeque<>(words));
      Verification result;
      try (SparkSession spark =
          SparkSession.builder().config(withFaro(new SparkConf())).getOrCreate()) {
        result = command.verify(spark, step -> command.output.progress(step, err));
      }
      command.output.print(result, out);
      return result.passes() ? 0 : 1;
    } catch (Exception e) { // Spark throws checked exceptions that it does not declare.
      err.println("faro: " + Terminal.safe(Terminal.describe(e)));
      return 2;
    }
  }

  private void parse(Queue<String> words) throws IOException {
    while (!words.isEmpty()) {
      String word = words.remove();
      if (word.equals("--runs")) {
        String count = String.valueOf(words.poll());
        if (!count.matches("[1-9]\\d{0,2}")) {
          throw new IllegalArgumentException("--runs needs a number from 1 to 999");
        }
        runs = Integer.parseInt(count);
      } else if (word.matches(
          "--(master|conf|jars|packages|driver-.*|executor-.*|deploy-mode).*")) {
        throw new IllegalArgumentException(
            word + " is an option of spark-submit's. Put it after the files and a --");
      } else if (word.startsWith("-")) {
        output.takeOption(word, words);
      } else {
        statements.addAll(SqlStatement.in(Path.of(word)));
      }
    }
    if (statements.isEmpty()) {
      throw new IllegalArgumentException(
          "verify needs a file with SQL in it. See 'faro verify --help'");
    }
  }

  /**
   * As Python's {@code faro.configure} does it, and with the catalog that Spark's shells would
   * take.
   */
  private static SparkConf withFaro(SparkConf conf) {
    conf.setIfMissing("spark.app.name", "Faro verify")
        .setIfMissing("spark.master", "local[*]")
        .setIfMissing("spark.log.level", "OFF");
    if (VerifyCommand.class.getResource("/hive-site.xml") != null
        || Files.isDirectory(Path.of("metastore_db"))) {
      conf.setIfMissing("spark.sql.catalogImplementation", "hive");
    }
    // Spark 3.5 makes its executors' shuffle manager before it fetches any jar.
    if (FaroClasses.hasSparksManager(conf)
        && (!org.apache.spark.package$.MODULE$.SPARK_VERSION().startsWith("3.")
            || conf.get("spark.master").matches("local(\\[.*)?"))) {
      return conf.set(FaroClasses.MANAGER_KEY, FaroClasses.MANAGER);
    }
    String plugins = conf.get("spark.plugins", "");
    return conf.get(FaroClasses.MANAGER_KEY, "").equals(FaroClasses.MANAGER)
            || plugins.contains(FaroClasses.PLUGIN)
        ? conf
        : conf.set("spark.plugins", (plugins.isBlank() ? "" : plugins + ",") + FaroClasses.PLUGIN);
  }

  private Verification verify(SparkSession spark, Consumer<String> progress)
      throws TimeoutException {
    SqlSettings.whyNotInstalled(spark.sparkContext().conf())
        .ifPresent(
            why -> {
              throw new IllegalArgumentException("The SQL rules cannot run, because " + why);
            });
    checkAll(spark.newSession());
    List<Verification.Checked> checked = new ArrayList<>();
    for (SqlStatement statement : statements) {
      if (ReadOnly.kindOf(statement, spark) == ReadOnly.Kind.QUERY) {
        progress.accept("Running " + statement.place());
        checked.add(QueryCheck.run(spark, statement, runs));
      } else {
        try {
          execute(statement, spark);
        } catch (IllegalArgumentException e) {
          if (checked.isEmpty()) {
            throw e;
          }
          // Later queries could read another view than they mean.
          Verification.Side failed =
              new Verification.Side(0, 0, Terminal.describe(e) + " Nothing after it has run.");
          checked.add(
              new Verification.Checked(
                  statement.place(),
                  statement.shortText(),
                  Verification.Outcome.FAILED,
                  failed,
                  failed,
                  List.of()));
          break;
        }
      }
    }
    return new Verification(Release.VERSION, spark.version(), checked);
  }

  /** So that a refusal comes before any query has run. */
  private void checkAll(SparkSession scratch) {
    boolean hasQuery = false;
    for (SqlStatement statement : statements) {
      ReadOnly.Kind kind = ReadOnly.kindOf(statement, scratch);
      hasQuery |= kind == ReadOnly.Kind.QUERY;
      if (kind == ReadOnly.Kind.SETTING) {
        execute(statement, scratch);
      }
    }
    if (!hasQuery) {
      throw new IllegalArgumentException("The files have no query. Add a SELECT");
    }
  }

  private static void execute(SqlStatement statement, SparkSession spark) {
    try {
      var unused = spark.sql(statement.text());
    } catch (Exception e) { // Spark throws checked exceptions that it does not declare.
      throw new IllegalArgumentException(statement.place() + ": " + Terminal.describe(e), e);
    }
  }
}
