package io.faro.it;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.harness.MetricsListener;
import io.faro.harness.Run;
import io.faro.harness.Suite;
import io.faro.harness.SuiteQueries;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;

/** Runs the named jobs, and prints a tagged line with the name and the {@link Run} of each. */
public final class Jobs {
  static final String TAG = "@job ";

  /** A TPC-DS query reads its tables from the folder that this setting names. */
  static final String DATA_KEY = "spark.test.tpcds";

  static final Map<String, Function<SparkSession, String>> ALL = new LinkedHashMap<>();

  /** Jobs that need certain settings, or that do harm to their application. */
  static final Map<String, Scenario.Play> SCENARIOS = new LinkedHashMap<>();

  static {
    FaultScenarios.addTo(SCENARIOS);
    SchedulerScenarios.addTo(SCENARIOS);
    ReplicaScenarios.addTo(SCENARIOS);

    SCENARIOS.put("streaming", StreamingScenario::play);
    // Not method references, which would load Faro's classes on stock Spark too.
    SCENARIOS.put("strangers", scenario -> StrangerScenario.play(scenario));
    SCENARIOS.put("moeStage", scenario -> ObservedScenarios.moeStage(scenario));
    SCENARIOS.put("onShow", scenario -> ObservedScenarios.onShow(scenario));
    // These use Scala 2.13, which Spark 3.5 lacks.
    SCENARIOS.put("writersAtABarrier", scenario -> MemoryScenarios.writersAtABarrier(scenario));
    SCENARIOS.put(
        "hashJoinBesideAWriter", scenario -> MemoryScenarios.hashJoinBesideAWriter(scenario));
    SCENARIOS.put("hugeRows", scenario -> MemoryScenarios.hugeRows(scenario));
    SCENARIOS.put(
        "sortOfGrowingRecords", scenario -> MemoryScenarios.sortOfGrowingRecords(scenario));
    SCENARIOS.put("resourceProfile", scenario -> ResourceProfileScenario.play(scenario));
    SCENARIOS.put("filteredJoin", JoinFilterScenarios::filteredJoin);
    SCENARIOS.put("interpretedFilter", JoinFilterScenarios::interpretedFilter);
    SCENARIOS.put("seededSplit", JoinFilterScenarios::seededSplit);
    SCENARIOS.put("executorLostWhileCollecting", JoinFilterScenarios::executorLostWhileCollecting);
    RddJobs.addTo(ALL);
    SqlJobs.addTo(ALL);
  }

  private Jobs() {}

  public static void main(String[] names) throws Exception {
    try (SparkSession spark = SparkSession.builder().appName("faro-jobs").getOrCreate()) {
      MetricsListener tallies = new MetricsListener(spark.sparkContext());
      for (String name : names) {
        Map<String, Long> before = tallies.now();
        long startNanos = System.nanoTime();
        Function<SparkSession, String> job = ALL.get(name);
        Scenario.Play play = SCENARIOS.get(name);
        String answer =
            job != null
                ? job.apply(spark)
                : play != null
                    ? new Scenario(spark).run(play)
                    : new SuiteQueries(spark)
                        .prepare(Suite.TPCDS, name, spark.conf().get(DATA_KEY))
                        .get();
        Run run = new Run(answer, (System.nanoTime() - startNanos) / 1e9, 0, tallies.since(before));
        System.out.println(TAG + name + " " + new ObjectMapper().writeValueAsString(run));
      }
    }
  }
}
