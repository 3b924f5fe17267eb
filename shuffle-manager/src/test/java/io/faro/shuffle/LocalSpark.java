package io.faro.shuffle;

import io.faro.spark.memory.MemoryGrant;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.PairFunction;
import org.apache.spark.serializer.KryoSerializer;

/** Spark with Faro inside the test's own JVM, so that tasks can see the test's static fields. */
public final class LocalSpark {
  private LocalSpark() {}

  /** Each setting is key=value. */
  public static JavaSparkContext start(String... settings) {
    SparkConf conf =
        new SparkConf(false)
            .setMaster("local[2]")
            .setAppName("test")
            .set("spark.ui.enabled", "false")
            .set("spark.driver.host", "127.0.0.1")
            .set("spark.driver.bindAddress", "127.0.0.1")
            .set("spark.shuffle.manager", FaroShuffleManager.class.getName())
            .set("spark.serializer", KryoSerializer.class.getName())
            .set("spark.unsafe.exceptionOnMemoryLeak", "true");
    Stream.of(settings).map(each -> each.split("=", 2)).forEach(pair -> conf.set(pair[0], pair[1]));
    return new JavaSparkContext(conf);
  }

  /** Execution and storage have this much together. */
  public static JavaSparkContext withMemory(int mebibytes, String... settings) {
    return start(
        Stream.concat(
                Stream.of(
                    "spark.testing.memory=" + (mebibytes << 20),
                    "spark.testing.reservedMemory=0",
                    "spark.memory.fraction=1"),
                Stream.of(settings))
            .toArray(String[]::new));
  }

  /** One task's records, made as they are asked for from the numbers below {@code count}. */
  public static <K, V> JavaPairRDD<K, V> records(
      JavaSparkContext spark, long count, PairFunction<Long, K, V> record) {
    return spark.parallelize(List.of(count), 1).flatMap(LocalSpark::upTo).mapToPair(record);
  }

  private static Iterator<Long> upTo(long count) {
    return LongStream.range(0, count).iterator();
  }

  public static long growthOf(String counter, Runnable job) {
    long before = FaroMetrics.snapshot().get(counter);
    job.run();
    return FaroMetrics.snapshot().get(counter) - before;
  }

  /**
   * Another operator of the task asks for everything, on a thread of its own, and gives it back.
   */
  public static void askForAllMemory(TaskContext task) {
    MemoryGrant other = new MemoryGrant(task.taskMemoryManager(), 0);
    try {
      CompletableFuture.runAsync(() -> other.covers(1 << 30), work -> new Thread(work).start())
          .join();
    } finally {
      other.close();
    }
  }
}
