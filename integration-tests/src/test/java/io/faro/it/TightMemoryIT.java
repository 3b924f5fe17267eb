package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Jobs that leave no room in the heap or the execution memory beyond what stock Spark needs. */
@Tag("cluster")
class TightMemoryIT {
  private static final Map<String, String> ANSWERS =
      Map.of(
          "writersAtABarrier", "15000",
          "hashJoinBesideAWriter", "600000 500",
          "hugeRows", Long.toString(2 * (130 << 20)),
          "sortOfGrowingRecords", "2100 sorted");

  private static Map<String, Run> run(Submit submit) throws Exception {
    Map<String, Run> results =
        Submit.results(
            submit
                .with("spark.master=local[2] spark.sql.shuffle.partitions=1")
                .with("spark.sql.adaptive.enabled=false")
                .with("spark.driver.memory", MemoryScenarios.HEAP)
                .with(
                    "spark.driver.extraJavaOptions",
                    "-XX:TieredStopAtLevel=1 -XX:+UseG1GC -XX:+ExitOnOutOfMemoryError")
                .run(ANSWERS.keySet().stream().sorted().toList()));
    ANSWERS.forEach(
        (job, answer) -> assertThat(results.get(job).answer()).as(job).isEqualTo(answer));
    return results;
  }

  @Test
  void theyPassWithFarosOwnWriterAndSorter() throws Exception {
    Map<String, Run> results = run(Submit.faro("tight-memory", SparkHome.NEWEST));
    assertThat(results.values()).allMatch(run -> run.counter("writer.outputs") > 0);
    assertThat(results.get("sortOfGrowingRecords").counter("reader.spills")).isPositive();
  }

  @Test
  @Tag("slow")
  void theyPassOnStockSpark() throws Exception {
    assertThat(run(Submit.stock("tight-memory-stock", SparkHome.NEWEST)).values())
        .allMatch(run -> run.counter("writer.outputs") == 0);
  }
}
