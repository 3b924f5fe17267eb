package io.faro.moe.cluster;

import java.util.Collections;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import scala.Product;
import scala.collection.Iterable;

/**
 * Prints on the driver how many tokens a model's ranks have done, as their executors' heartbeats
 * say.
 */
final class TokenProgress extends SparkListener {
  static final String ACCUMULATOR = "faro.moe.tokens";
  static final String CUT_TEXTS = "faro.moe.cutTexts";

  private static final long PAUSE_NANOS = 5_000_000_000L;
  private static final Set<SparkContext> SHOWN = Collections.newSetFromMap(new WeakHashMap<>());

  /** By stage, and then by task. */
  private final Map<Object, Map<Object, Long>> running = new HashMap<>();

  private long printedNanos = System.nanoTime() - PAUSE_NANOS;

  static synchronized void showIn(SparkContext spark) {
    if (SHOWN.add(spark)) {
      spark.addSparkListener(new TokenProgress());
    }
  }

  /** The fields are read by position, since their types differ between Scala's versions. */
  @Override
  public void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate heartbeat) {
    for (var tasks = ((Iterable<?>) heartbeat.productElement(1)).iterator(); tasks.hasNext(); ) {
      Product task = (Product) tasks.next();
      for (var all = ((Iterable<?>) task.productElement(3)).iterator(); all.hasNext(); ) {
        AccumulableInfo info = (AccumulableInfo) all.next();
        if (info.name().contains(ACCUMULATOR)
            && info.update().isDefined()
            && info.update().get() instanceof Long tokens
            && tokens > 0) {
          note(task.productElement(1), task.productElement(0), tokens);
        }
      }
    }
  }

  private void note(Object stage, Object task, long tokens) {
    Map<Object, Long> byTask = running.computeIfAbsent(stage, key -> new HashMap<>());
    byTask.put(task, tokens);
    if (System.nanoTime() - printedNanos >= PAUSE_NANOS) {
      printedNanos = System.nanoTime();
      print("%,d tokens so far", byTask.values().stream().mapToLong(each -> each).sum());
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted completed) {
    running.remove(completed.stageInfo().stageId());
    for (var all = completed.stageInfo().accumulables().valuesIterator(); all.hasNext(); ) {
      AccumulableInfo info = all.next();
      if (info.name().contains(CUT_TEXTS)
          && info.value().isDefined()
          && info.value().get() instanceof Long texts
          && texts > 0) {
        print("%,d texts were longer than max_length, and were cut to it", texts);
      }
    }
  }

  /** PySpark hides the log's information, and Spark's own progress bar goes here too. */
  private static void print(String format, long number) {
    System.err.println("faro_moe: " + String.format(Locale.ROOT, format, number));
  }
}
