package io.faro.soak.sql;

import io.faro.harness.PlanFacts;
import io.faro.tools.verify.RowDigest;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.LongAccumulator;

/** Runs one job in a session of its own settings, and observes it. */
final class JobRunner {
  private static final long SPLIT_SEED = 42;
  private static final long CLEANER_MS = 150;

  /** The executor runs in this process. */
  private static final Set<Long> BUSY_TASKS = ConcurrentHashMap.newKeySet();

  private final SparkSession spark;
  private final FuzzedJob job;
  private final Path output;
  private final TaskMeasures measures = new TaskMeasures();
  private final LongAccumulator calls;
  private String order = "";

  JobRunner(SparkSession spark, FuzzedJob job, Path folder) {
    this.spark = spark;
    this.job = job;
    output = folder.resolve("result");
    calls = spark.sparkContext().longAccumulator();
  }

  @SuppressWarnings("GuardedBy") // Spark takes that lock itself.
  QueryRun run(String tables) {
    String what =
        "%s-- %s%n-- %s%n%s".formatted(tables, job.settings(), job.action().words(), job.sql());
    job.settings().forEach(spark.conf()::set);
    try {
      prepare();
      long failures = SqlWorker.ruleFailures();
      awaitEvents();
      spark.sparkContext().addSparkListener(measures);
      Dataset<Row> query = spark.sql(job.sql());
      String answer = act(query);
      awaitEvents();
      SparkPlan plan = query.queryExecution().executedPlan();
      measures.add(Measure.RULE_FAILURES, SqlWorker.ruleFailures() - failures);
      measures.add(Measure.BUSY_TASKS, BUSY_TASKS.size());
      measures.add(Measure.WEIGHED, job.settings().containsValue("always") ? 0 : 1);
      if (job.action() == Action.COLLECTED) {
        List<String> operators = PlanFacts.operatorsWithSparksSubqueries(plan);
        measures.add(Measure.SPARK_OPERATORS, PlanFacts.leftToSpark(plan));
        measures.add(Measure.REUSED_EXCHANGES, Collections.frequency(operators, "ReusedExchange"));
        measures.add(
            Measure.EXCHANGES,
            Collections.frequency(operators, "Exchange")
                + Collections.frequency(operators, "BroadcastExchange"));
      }
      String counts = calls.value() + " calls, " + query.queryExecution().observedMetrics();
      return new QueryRun(
          what,
          features(),
          measures.firedRules,
          answer,
          order,
          counts,
          measures.all(),
          plan.toString());
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      return QueryRun.failed(what, ExceptionUtils.getStackTrace(e));
    } finally {
      spark.sparkContext().removeSparkListener(measures);
      job.settings().keySet().forEach(spark.conf()::unset);
    }
  }

  private Set<String> features() {
    Set<String> features = new TreeSet<>(job.features());
    features.add(job.action().words());
    features.add(job.isAdaptive() ? "adaptive" : "not adaptive");
    if (job.sql().contains(FuzzedJob.OBSERVED)) {
      features.add("observed");
    }
    return features;
  }

  private void prepare() throws InterruptedException {
    if (job.isLarge()) {
      // Until a collection, the broadcasts of earlier queries would take memory from this one.
      var unused = liveBytes();
    }
    LongAccumulator counted = calls;
    UDF1<Integer, Integer> half =
        n -> {
          counted.add(1);
          return n == null ? -1 : n / 2;
        };
    spark.udf().register(RandomExpressions.UDF, half, DataTypes.IntegerType);
    spark
        .udf()
        .register(
            RandomExpressions.VOLATILE_UDF,
            functions.udf(half, DataTypes.IntegerType).asNondeterministic());
    UDF2<Long, Integer, Integer> noteTask =
        (left, right) -> {
          counted.add(1);
          BUSY_TASKS.add(TaskContext.get().taskAttemptId());
          return 1;
        };
    spark.udf().register(SqlWorker.TASK_UDF, noteTask, DataTypes.IntegerType);
    BUSY_TASKS.clear();
    if (!job.observed().isEmpty()) {
      spark
          .table(job.observed())
          .observe("rows", functions.count(functions.lit(1)))
          .createOrReplaceTempView(FuzzedJob.OBSERVED);
    }
    if (job.action() == Action.RACED_BY_AN_INSERT) {
      LargeTables.createMembers(spark);
    }
  }

  private void awaitEvents() throws TimeoutException {
    spark.sparkContext().listenerBus().waitUntilEmpty();
  }

  /** Returns the answer. */
  private String act(Dataset<Row> query) throws InterruptedException {
    return switch (job.action()) {
      case COLLECTED -> noted(RowDigest.of(query.collectAsList().iterator()));
      case TAKEN_TWICE_AS_AN_RDD -> takenTwice(query.javaRDD());
      case SPLIT_WITH_A_SEED -> split(query.javaRDD());
      case CACHED -> cached(query);
      case WRITTEN -> written(query);
      case KEPT -> kept();
      case RACED_BY_AN_INSERT -> {
        PlanFacts.subqueries(query.queryExecution().executedPlan())
            .forEach(SparkPlan::executeCollect);
        LargeTables.insertMembers(spark);
        yield query.collectAsList().toString();
      }
    };
  }

  private String noted(RowDigest rows) {
    // Comet's sort is not stable, so dropping a row reorders equal keys.
    order +=
        job.fixesOrder() && !spark.sparkContext().conf().contains("spark.plugins")
            ? Long.toHexString(rows.chain() + rows.cuts()) + " "
            : "";
    measures.add(Measure.DESCENTS, job.isLarge() ? rows.descents() : 0);
    return rows.answer();
  }

  private String takenTwice(JavaRDD<Row> rows) {
    RowDigest first = RowDigest.of(rows);
    RowDigest second = RowDigest.of(rows);
    // A large sort spills at other rows each time, which changes the order within a key.
    boolean same = job.isLarge() ? first.answer().equals(second.answer()) : first.equals(second);
    measures.add(Measure.UNSTEADY_ROWS, same ? 0 : 1);
    return noted(first);
  }

  private String split(JavaRDD<Row> rows) {
    JavaRDD<Row> split = job.isLarge() ? rows.map(row -> RowFactory.create(row.get(0))) : rows;
    JavaRDD<Row>[] parts = split.randomSplit(new double[] {0.8, 0.2}, SPLIT_SEED);
    RowDigest training = RowDigest.of(parts[0]);
    RowDigest whole = RowDigest.of(split);
    boolean isPartition = training.then(RowDigest.of(parts[1])).answer().equals(whole.answer());
    measures.add(Measure.UNSTEADY_ROWS, isPartition ? 0 : 1);
    return noted(whole);
  }

  private String cached(Dataset<Row> query) {
    try {
      Dataset<Row> cached = query.cache().select("*");
      String answer = noted(RowDigest.of(cached.javaRDD()));
      measures.add(
          Measure.STORED_BYTES,
          cached.queryExecution().optimizedPlan().stats().sizeInBytes().longValue());
      return answer;
    } finally {
      query.unpersist(true);
    }
  }

  private String written(Dataset<Row> query) {
    query.write().mode(SaveMode.Overwrite).parquet(output.toString());
    measures.add(Measure.STORED_BYTES, FileUtils.sizeOfDirectory(output.toFile()));
    return RowDigest.of(spark.read().schema(query.schema()).parquet(output.toString()).javaRDD())
        .answer();
  }

  private String kept() throws InterruptedException {
    List<Dataset<Row>> notebook = new ArrayList<>(List.of(spark.sql(job.sql())));
    String answer = notebook.get(0).collectAsList().toString();
    long held = liveBytes();
    notebook.clear();
    measures.add(Measure.RETAINED_BYTES, held - liveBytes());
    return answer;
  }

  /** Spark's cleaner frees some more after a collection. */
  private long liveBytes() throws InterruptedException {
    spark.range(1).collectAsList(); // Threads remember the last query that they served.
    System.gc();
    Thread.sleep(CLEANER_MS);
    System.gc();
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }
}
