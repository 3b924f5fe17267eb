package io.faro.it;

import io.faro.harness.EveryExecutor;
import io.faro.moe.ElementType;
import io.faro.moe.MoeModel;
import io.faro.moe.spark.MoeStage;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Arrays;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** What fills every part of Faro's tab, and keeps the application there to be looked at. */
final class ObservedScenarios {
  static final String MODEL_KEY = "spark.test.model";
  static final String READY = "@on show";

  private ObservedScenarios() {}

  /** The answer is the load of all experts. */
  static String moeStage(Scenario scenario) throws IOException {
    String model = scenario.spark.conf().get(MODEL_KEY);
    int hidden = MoeModel.open(Path.of(model), 1).config(1, 1, ElementType.FP32).hidden();
    MoeStage.Result result =
        MoeStage.ofModel(model, 1)
            .withRanks(2)
            .apply(
                scenario
                    .spark
                    .range(20_000)
                    .selectExpr(
                        "transform(sequence(1, " + hidden + "), i -> sin(id * i)) as features"));
    result.rows().write().format("noop").mode("overwrite").save();
    return Long.toString(Arrays.stream(result.metrics().loadPerExpert()).sum());
  }

  /** Waits for the end of the input. The answer is what JMX says of READ. */
  static String onShow(Scenario scenario) throws Exception {
    long executors =
        EveryExecutor.ask(scenario.context, ObservedScenarios::readBytes).values().stream()
            .mapToLong(Long::longValue)
            .sum();
    scenario.taskEnds();
    System.out.println(READY);
    System.in.readAllBytes();
    return "driver " + readBytes() + ", executors " + executors;
  }

  private static long readBytes() throws JMException {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName gauge =
        server
            .queryNames(new ObjectName("metrics:name=*.faro.read.bytes,*"), null)
            .iterator()
            .next();
    return (Long) server.getAttribute(gauge, "Value");
  }
}
