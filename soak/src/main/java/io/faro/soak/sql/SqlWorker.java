package io.faro.soak.sql;

import io.faro.harness.Replies;
import io.faro.sql.rule.Guard;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.commons.io.FileUtils;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSession;

/**
 * The application on either side of {@code ./faro soak --sql}. It answers each {@link Request} with
 * a list of {@link QueryRun}s. Its one argument is a folder of its own.
 */
public final class SqlWorker {
  static final int CORES = 4;

  /** A UDF that notes the tasks in which it runs. */
  static final String TASK_UDF = "note_task";

  /** Consecutive seeds share their tables. */
  static final int QUERIES_FOR_TABLES = 50;

  /** One set of tables in this many is large. */
  private static final int SETS_FOR_A_LARGE_ONE = 20;

  /**
   * The random job of a seed, or the statements of one of {@link SparksTests}.
   *
   * @param script empty for a random job
   */
  record Request(
      long seed,
      QueryPattern pattern,
      String script,
      boolean withoutAdaptiveExecution,
      int extraPartitions) {}

  private final SparkSession spark;
  private final Path folder;
  private final StringBuilder tablesLog = new StringBuilder();
  private List<Relation> tables = List.of();
  private long tableSet = -1;

  private SqlWorker(SparkSession spark, Path folder) {
    this.spark = spark;
    this.folder = folder;
  }

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("faro-sql-fuzzer").getOrCreate()) {
      Replies.serve(Request.class, new SqlWorker(spark, Path.of(args[0]))::serve);
    }
  }

  /** Faro counts them, and stock Spark has no such class. */
  static long ruleFailures() {
    return SparkEnv.get().conf().get("spark.sql.extensions", "").contains("io.faro.")
        ? Guard.failures()
        : 0;
  }

  private List<QueryRun> serve(Request request) throws IOException {
    if (!request.script().isEmpty()) {
      return SparksTests.run(spark, Path.of(request.script()));
    }
    long set = request.seed() / QUERIES_FOR_TABLES;
    boolean isLarge = request.pattern() == QueryPattern.ANY && set % SETS_FOR_A_LARGE_ONE == 1;
    if (set != tableSet) {
      openTables(set, isLarge);
    }
    SplittableRandom random = new SplittableRandom(request.seed());
    FuzzedJob job =
        isLarge ? LargeQuery.of(random) : FuzzedJob.small(tables, request.pattern(), random);
    if (request.withoutAdaptiveExecution()) {
      job.settings().put(FuzzedJob.ADAPTIVE, "false");
    }
    job.settings()
        .compute(
            FuzzedJob.PARTITIONS,
            (key, count) -> "" + (Integer.parseInt(count) + request.extraPartitions()));
    return List.of(new JobRunner(spark, job, folder).run(tablesLog.toString()));
  }

  /**
   * Both sides must read the very same files, whose names decide the order of equally large ones.
   * So the first to come writes them.
   */
  private void openTables(long set, boolean isLarge) throws IOException {
    Path shared = Files.createDirectories(folder.resolveSibling("tables"));
    try (FileChannel lock =
        FileChannel.open(
            shared.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      var unused = lock.lock();
      spark.catalog().clearCache();
      FileUtils.deleteDirectory(shared.resolve("" + tableSet).toFile());
      tableSet = set;
      tablesLog.setLength(0);
      SplittableRandom random = new SplittableRandom(-1 - set);
      if (isLarge) {
        LargeTables.create(spark, random, shared.resolve("" + set), tablesLog);
      } else {
        tables = RandomTables.create(spark, random, shared.resolve("" + set), tablesLog);
      }
    }
  }
}
