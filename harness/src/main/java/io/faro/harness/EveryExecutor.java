package io.faro.harness;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function0;
import scala.Tuple2;

/** Asks a question inside each executor of a running application. */
public final class EveryExecutor {
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private EveryExecutor() {}

  public static int count(JavaSparkContext context) {
    return context.sc().statusTracker().getExecutorInfos().length - 1;
  }

  /**
   * The answers by executor id. Tasks may bunch, and a new executor takes none at first, so it
   * tries until all have answered.
   */
  public static <T> Map<String, T> ask(JavaSparkContext context, Function0<T> question) {
    Map<String, T> found = new TreeMap<>();
    for (Instant limit = Instant.now().plus(PATIENCE);
        Instant.now().isBefore(limit);
        LockSupport.parkNanos(100_000_000)) {
      int tasks = context.defaultParallelism();
      context
          .parallelize(Collections.nCopies(tasks, 0), tasks)
          .map(ignored -> new Tuple2<>(SparkEnv.get().executorId(), question.call()))
          .collect()
          .forEach(answer -> found.put(answer._1(), answer._2()));
      if (found.size() >= count(context)) {
        return found;
      }
    }
    throw new IllegalStateException(
        "Only %s of %s executors answered; keep their number fixed"
            .formatted(found.size(), count(context)));
  }

  public static Map<String, Long> processIds(JavaSparkContext context) {
    return ask(context, () -> ProcessHandle.current().pid());
  }
}
