package io.faro.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.compat.Trees;
import io.faro.sql.joinfilter.FaroJoinFilterExec;
import io.faro.sql.rule.Explanation;
import io.faro.sql.rule.Guard;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.junit.jupiter.api.AfterEach;

/** One local Spark for all tests, with a new session for each. Broadcast joins are off. */
public abstract class LocalSession {
  private static SparkSession shared;

  protected final SparkSession spark = shared().newSession();
  protected long failuresBefore = Guard.failures();

  private static SparkSession shared() {
    if (shared == null) {
      shared =
          SparkSession.builder()
              .master("local[2]")
              .config("spark.driver.host", "127.0.0.1")
              .config("spark.ui.enabled", false)
              .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
              .config("spark.kryo.registrationRequired", true)
              .config("spark.sql.extensions", FaroExtensions.class.getName())
              .config(
                  "spark.sql.warehouse.dir",
                  Path.of("target/warehouse").toAbsolutePath().toString())
              .config("spark.sql.shuffle.partitions", 2)
              .config("spark.sql.autoBroadcastJoinThreshold", -1)
              .config("spark.sql.maxMetadataStringLength", 1000)
              .config("spark.testing.memory", 512 << 20)
              .config("spark.testing.reservedMemory", 0)
              .config("spark.buffer.pageSize", "1m")
              .getOrCreate();
    }
    return shared;
  }

  @AfterEach
  protected void noRuleHasFailed() {
    assertThat(Guard.failures()).isEqualTo(failuresBefore);
  }

  /** A query that has run. */
  public record Result(List<Row> rows, QueryExecution query) {
    public SparkPlan plan() {
      return query.executedPlan();
    }

    public String shape() {
      return Outline.of(plan()).shape();
    }

    public String decisions() {
      return decisionsOf(query);
    }

    /** Those of the main query. */
    public <T> List<T> operators(Class<T> type) {
      return flattened(plan()).filter(type::isInstance).map(type::cast).toList();
    }

    private static Stream<SparkPlan> flattened(SparkPlan top) {
      return Trees.descendants(top).stream()
          .flatMap(
              node ->
                  node instanceof AdaptiveSparkPlanExec adaptive
                      ? flattened(adaptive.executedPlan())
                      : node instanceof QueryStageExec stage
                          ? flattened(stage.plan())
                          : Stream.of(node));
    }

    public long total(Class<? extends SparkPlan> type, String metric) {
      return operators(type).stream()
          .mapToLong(operator -> operator.longMetric(metric).value())
          .sum();
    }

    public long dropped() {
      return total(FaroJoinFilterExec.class, FaroJoinFilterExec.DROPPED);
    }

    public long shuffled() {
      return total(ShuffleExchangeExec.class, "shuffleRecordsWritten");
    }
  }

  protected Result run(String sql) {
    return run(spark.sql(sql));
  }

  protected Result run(Dataset<Row> query) {
    return new Result(query.collectAsList(), query.queryExecution());
  }

  /** What {@code faro.explain} would show. */
  protected static String decisionsOf(QueryExecution query) {
    return Explanation.of(query).stream()
        .map(row -> String.join(": ", row))
        .collect(Collectors.joining("\n"));
  }

  /** Without running the query. */
  protected String decisions(String sql) {
    return decisionsOf(spark.sql(sql).queryExecution());
  }

  /** What a listener hears while some work runs. */
  protected void listen(SparkListener listener, Runnable work) throws TimeoutException {
    spark.sparkContext().listenerBus().waitUntilEmpty();
    spark.sparkContext().addSparkListener(listener);
    try {
      work.run();
      spark.sparkContext().listenerBus().waitUntilEmpty();
    } finally {
      spark.sparkContext().removeSparkListener(listener);
    }
  }

  /** Writes a query's rows as Parquet files, and makes a view of them. */
  protected void table(Path folder, String name, String sql) {
    spark.sql(sql).write().parquet(folder.resolve(name).toString());
    spark.read().parquet(folder.resolve(name).toString()).createOrReplaceTempView(name);
  }

  protected Result withoutRules(String sql) {
    spark.conf().set("spark.faro.sql.enabled", "false");
    try {
      return run(sql);
    } finally {
      spark.conf().unset("spark.faro.sql.enabled");
    }
  }

  /** Runs a query, and checks its answer against that without the rules. */
  protected Result checked(String sql) {
    Result result = run(sql);
    assertThat(result.rows()).containsExactlyInAnyOrderElementsOf(withoutRules(sql).rows());
    return result;
  }

  /** The plan, without running it. */
  protected String explain(String sql) {
    return spark.sql(sql).queryExecution().executedPlan().toString();
  }

  protected void view(String name, String sql) {
    spark.sql(sql).createOrReplaceTempView(name);
  }

  protected void forceFilters() {
    spark.conf().set("spark.faro.sql.joinFilters", "always");
  }
}
