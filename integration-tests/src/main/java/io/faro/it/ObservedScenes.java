package io.faro.it;

import io.faro.bench.app.EveryExecutor;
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
final class ObservedScenes {
  static final String MODEL_KEY = "spark.test.model";
  static final String READY = "@on show";

  private ObservedScenes() {}

  /** The answer is the load of all experts. */
  static String moeStage(Scene scene) throws IOException {
    String model = scene.spark.conf().get(MODEL_KEY);
    int hidden = MoeModel.open(Path.of(model), 1).config(1, 1, ElementType.FP32).hidden();
    MoeStage.Result result =
        MoeStage.ofModel(model, 1)
            .withRanks(2)
            .apply(
                scene
                    .spark
                    .range(20_000)
                    .selectExpr(
                        "transform(sequence(1, " + hidden + "), i -> sin(id * i)) as features"));
    result.rows().write().format("noop").mode("overwrite").save();
    return Long.toString(Arrays.stream(result.metrics().loadPerExpert()).sum());
  }

  /** Waits for the end of the input. The answer is what JMX says of READ. */
  static String onShow(Scene scene) throws Exception {
    long executors =
        EveryExecutor.ask(scene.context, ObservedScenes::readBytes).values().stream()
            .mapToLong(Long::longValue)
            .sum();
    scene.taskEnds();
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
