package io.faro.soak.sql;

import io.faro.harness.Answers;
import io.faro.harness.MavenJars;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.CommandResultExec;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * The statements of Spark's own {@code sql-tests}, from its test jar. Each file of expected results
 * lists the statements of one script, with those that it imports.
 */
final class SparksTests {
  private static final String RESULTS = "sql-tests/results/";
  private static final Pattern STATEMENT =
      Pattern.compile("^-- !query\\n(.*?)\\n-- !query schema$", Pattern.DOTALL | Pattern.MULTILINE);
  private static final Pattern SETTING =
      Pattern.compile("^--SET (\\S+?) ?= ?(\\S+)$", Pattern.MULTILINE);

  /** These would leave the test's folder, or start other programs. */
  private static final Pattern LEFT_OUT =
      Pattern.compile(
          "(?is)\\blocation\\s+['\"]|\\bpath\\b\\W+(file:|/)|\\bdirectory\\s+['\"]|\\busing\\s+'");

  private SparksTests() {}

  /** Unpacks the tests of a version of Spark, and returns their files of results. */
  static List<Path> fetch(String version, Path folder) throws IOException {
    String scala = version.startsWith("3.") ? "2.12" : "2.13";
    Path jar = MavenJars.get("org.apache.spark:spark-sql_" + scala + ":" + version + ":jar:tests");
    List<Path> scripts = new ArrayList<>();
    try (FileSystem zip = FileSystems.newFileSystem(jar)) {
      for (String part : List.of(RESULTS, "sql-tests/inputs/", "test-data/postgresql/")) {
        try (Stream<Path> files = Files.walk(zip.getPath(part))) {
          for (Path file : files.filter(Files::isRegularFile).sorted().toList()) {
            Path copy = folder.resolve(file.toString());
            Files.createDirectories(copy.resolveSibling(""));
            Files.copy(file, copy, StandardCopyOption.REPLACE_EXISTING);
            if (part.equals(RESULTS) && copy.toString().endsWith(".sql.out")) {
              scripts.add(copy);
            }
          }
        }
      }
    }
    return scripts;
  }

  /** Runs a script in a new session, with every rule forced on and no broadcast. */
  static List<QueryRun> run(SparkSession shared, Path results) throws IOException {
    String root = results.toString().substring(0, results.toString().lastIndexOf(RESULTS));
    Path script =
        Path.of(results.toString().replace(RESULTS, "sql-tests/inputs/").replaceAll("\\.out$", ""));
    SparkSession spark = shared.newSession();
    emptyCatalog(spark);
    spark.conf().set(FuzzedJob.PARTITIONS, "2");
    spark.conf().set(FuzzedJob.BROADCASTS, "-1");
    spark.conf().set(FuzzedJob.RULES, "always");
    spark.conf().set(FuzzedJob.RADIX_SORT, "false");
    createTables(spark, root + "test-data/postgresql/");
    List<String> statements = new ArrayList<>();
    if (Files.exists(script)) {
      SETTING
          .matcher(Files.readString(script))
          .results()
          .forEach(setting -> statements.add("set " + setting.group(1) + "=" + setting.group(2)));
    }
    STATEMENT
        .matcher(Files.readString(results))
        .results()
        .forEach(found -> statements.add(found.group(1)));
    return statements.stream()
        .filter(statement -> !LEFT_OUT.matcher(statement).find())
        .map(statement -> run(spark, statement))
        .toList();
  }

  @SuppressWarnings("GuardedBy") // Spark takes that lock itself.
  private static QueryRun run(SparkSession spark, String statement) {
    long failures = SqlWorker.ruleFailures();
    TaskMeasures measures = new TaskMeasures();
    spark.sparkContext().addSparkListener(measures);
    try {
      Dataset<Row> result = spark.sql(statement);
      List<Row> rows = result.collectAsList();
      SparkPlan plan = result.queryExecution().executedPlan();
      // What a command prints has paths, times and plans in it.
      String answer = plan instanceof CommandResultExec ? "done" : Answers.digest(rows);

      spark.sparkContext().listenerBus().waitUntilEmpty();
      return new QueryRun(
          statement,
          Set.of(),
          measures.firedRules,
          answer,
          "",
          "",
          Map.of(Measure.RULE_FAILURES, SqlWorker.ruleFailures() - failures),
          plan.toString());
    } catch (Exception
        | StackOverflowError e) { // Scala throws checked exceptions without declaring them.
      return QueryRun.failed(statement, e.toString());
    } finally {
      spark.sparkContext().removeSparkListener(measures);
    }
  }

  private static void emptyCatalog(SparkSession spark) {
    spark.catalog().clearCache();
    spark.sessionState().catalog().reset();
  }

  /** The scripts expect these. */
  private static void createTables(SparkSession spark, String data) {
    spark.sql(
        "create temporary view testdata as select int(id) key, string(id) value from range(1, 101)");
    String wide =
        Stream.concat(
                Stream.of(
                        "unique1 unique2 two four ten twenty hundred thousand twothousand fivethous tenthous odd even"
                            .split(" ", -1))
                    .map(name -> name + " int"),
                Stream.of("stringu1 string", "stringu2 string", "string4 string"))
            .collect(Collectors.joining(", "));
    DataFrameReader tabs = spark.read().option("sep", "\t");
    tabs.schema("a int, b float").csv(data + "agg.data").createOrReplaceTempView("aggtest");
    tabs.schema(wide).csv(data + "onek.data").createOrReplaceTempView("onek");
    tabs.schema(wide).csv(data + "tenk.data").createOrReplaceTempView("tenk1");
  }
}
