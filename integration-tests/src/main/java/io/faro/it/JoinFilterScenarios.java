package io.faro.it;

import static java.util.Objects.requireNonNull;

import io.faro.harness.EveryExecutor;
import io.faro.harness.PlanFacts;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** The SQL rules on real executors, with no setting but the shuffle manager. */
final class JoinFilterScenarios {
  /** Both tables are large enough for the rules to act by themselves. */
  private static final String JOIN =
      "select count(*), sum(a.id) from range(0, 2000000, 1, 4) a join (select id from range(0, 300000, 1, 4) where id % 3 = 0) b on a.id % 300000 = b.id";

  private JoinFilterScenarios() {}

  static String filteredJoin(Scenario scenario) {
    Dataset<Row> query = scenario.spark.sql(JOIN);
    String answer = query.collectAsList().toString();
    return answer + ", own sorts: " + PlanFacts.of(query.queryExecution()).get(PlanFacts.OWN_SORTS);
  }

  /** Without generated code, the filter reaches the executors in another way. */
  static String interpretedFilter(Scenario scenario) {
    scenario.spark.conf().set("spark.sql.codegen.wholeStage", false);
    try {
      return filteredJoin(scenario);
    } finally {
      scenario.spark.conf().unset("spark.sql.codegen.wholeStage");
    }
  }

  /** Blocks from other executors arrive in another order for each of the two actions. */
  static String seededSplit(Scenario scenario) {
    JavaRDD<Long> keys =
        scenario
            .spark
            .sql(
                "select a.id, xxhash64(a.id, b.id) from range(0, 900000, 1, 6) a join range(0, 900000, 9, 4) b on a.id = b.id")
            .javaRDD()
            .map(row -> row.getLong(0));
    JavaRDD<Long>[] parts = keys.randomSplit(new double[] {0.8, 0.2}, 42);
    Set<Long> training = new HashSet<>(parts[0].collect());
    List<Long> test = parts[1].collect();
    return (training.size() + test.size())
        + " rows, "
        + test.stream().filter(training::contains).count()
        + " in both";
  }

  /** Kills the executor of the filter's first finished task, while the others still collect. */
  static String executorLostWhileCollecting(Scenario scenario) throws Exception {
    scenario.spark.conf().set("spark.faro.sql.joinFilters", "always");
    Map<String, Long> processes = EveryExecutor.processIds(scenario.context);
    AtomicBoolean killed = new AtomicBoolean();
    Set<Integer> collecting = ConcurrentHashMap.newKeySet();
    SparkListener killer =
        new SparkListener() {
          @Override
          public void onStageSubmitted(SparkListenerStageSubmitted stage) {
            if (stage.stageInfo().numTasks() == 12) {
              collecting.add(stage.stageInfo().stageId());
            }
          }

          @Override
          public void onTaskEnd(SparkListenerTaskEnd end) {
            if (collecting.contains(end.stageId()) && !killed.getAndSet(true)) {
              long owner = requireNonNull(processes.get(end.taskInfo().executorId()));
              ProcessHandle.of(owner).orElseThrow().destroyForcibly();
            }
          }
        };
    scenario.context.sc().addSparkListener(killer);
    // The main query reads the source in one task, and the filter's job in twelve.
    String answer =
        scenario
            .spark
            .sql(
                "select count(b.id), sum(b.id) from (select /*+ coalesce(1) */ id from range(0, 120000000, 1, 12) where id % 1000 = 0) a"
                    + " left join range(0, 2000000, 1, 4) b on a.id = b.id")
            .collectAsList()
            .toString();
    Scenario.await(() -> !scenario.lostExecutors().isEmpty(), "an executor was lost");
    return answer;
  }
}
