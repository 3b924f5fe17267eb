package io.faro.shuffle;

import io.faro.spark.compat.SparkInternals;
import io.faro.transport.Threads;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.shuffle.ShuffleManager;
import scala.Option;

/**
 * Starts the driver's part as soon as there is a context. Spark makes its shuffle manager before
 * that, and does not call it again until the first shuffle.
 */
final class ViewStarter implements AutoCloseable {
  private static final long LOOK_EVERY_MS = 20;

  private final ShuffleManager manager;
  private final Consumer<SparkContext> start;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(Threads.named("faro-view"));

  ViewStarter(ShuffleManager manager, Consumer<SparkContext> start) {
    this.manager = manager;
    this.start = start;
    var unused =
        timer.scheduleWithFixedDelay(
            this::startIfReady, LOOK_EVERY_MS, LOOK_EVERY_MS, TimeUnit.MILLISECONDS);
  }

  synchronized void startIfReady() {
    if (!timer.isShutdown()) {
      Option<SparkContext> active = SparkContext$.MODULE$.getActive();
      if (active.isDefined() && manager.equals(SparkInternals.shuffleManager(active.get().env()))) {
        timer.shutdown();
        start.accept(active.get());
      }
    }
  }

  @Override
  public void close() {
    timer.shutdown();
  }
}
