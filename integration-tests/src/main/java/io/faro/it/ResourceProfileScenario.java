package io.faro.it;

import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.resource.ExecutorResourceRequests;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfileBuilder;
import scala.Tuple2;

/** Asks an executor of the application's size, and one with its own profile, for their budgets. */
final class ResourceProfileScenario {
  private ResourceProfileScenario() {}

  /** The answer is both pinning budgets, in MiB. */
  static String play(Scenario scenario) {
    ResourceProfile roomy =
        new ResourceProfileBuilder()
            .require(new ExecutorResourceRequests().cores(1).memory("1g").memoryOverhead("2g"))
            .build();
    JavaRDD<Long> budgets =
        scenario
            .context
            .parallelize(List.of(1), 1)
            .mapToPair(key -> new Tuple2<>(key, key))
            .partitionBy(new HashPartitioner(1))
            .mapPartitions(read -> Collections.singleton(pinningBudget() >> 20).iterator());
    return budgets.first() + " " + budgets.map(budget -> budget).withResources(roomy).first();
  }

  private static long pinningBudget() {
    var gauges =
        SparkEnv.get().metricsSystem().getSourcesByName("faro").head().metricRegistry().getGauges();
    return (Long) Objects.requireNonNull(gauges.get("pinned.budget")).getValue();
  }
}
