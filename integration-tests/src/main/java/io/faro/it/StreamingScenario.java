package io.faro.it;

import io.faro.harness.Answers;
import io.faro.harness.EveryExecutor;
import io.faro.shuffle.FaroMetrics;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.StreamingQuery;

/** A stateful aggregation over hundreds of micro-batches. It prints the executors' memory twice. */
final class StreamingScenario {
  static final String TAG = "@memory ";
  private static final int BATCHES = 200;
  private static final int WARM = 50;

  private StreamingScenario() {}

  static String play(Scenario scenario) throws Exception {
    List<String> digests = new CopyOnWriteArrayList<>();
    scenario.spark.conf().set("spark.sql.shuffle.partitions", "2");
    // Spark's state store would otherwise keep a hundred versions on disk.
    scenario.spark.conf().set("spark.sql.streaming.minBatchesToRetain", "2");
    StreamingQuery query =
        scenario
            .spark
            .readStream()
            .format("rate-micro-batch")
            .option("rowsPerBatch", 5000)
            .option("numPartitions", 2)
            .load()
            .selectExpr("pmod(xxhash64(value), 500) as key", "value")
            .groupBy("key")
            .sum("value")
            .writeStream()
            .outputMode("update")
            .foreachBatch(
                (VoidFunction2<Dataset<Row>, Long>)
                    (rows, batch) -> {
                      String digest = Answers.digest(rows.collectAsList());
                      if (batch == WARM - 1 || batch == BATCHES - 1) {
                        printMemory(scenario.context);
                      }
                      digests.add(digest);
                    })
            .start();
    while (digests.size() < BATCHES) {
      query.awaitTermination(100);
    }
    query.stop();
    return BATCHES + ":" + List.copyOf(digests).subList(0, BATCHES).hashCode();
  }

  /** The most of any executor: bytes on the heap, in buffers and mappings, and open outputs. */
  private static void printMemory(JavaSparkContext context) throws InterruptedException {
    System.gc(); // Spark removes a shuffle when its dependency is collected.
    Thread.sleep(3000);
    boolean faro = context.getConf().contains("spark.shuffle.manager");
    Collection<long[]> all = EveryExecutor.ask(context, () -> memory(faro)).values();
    long[] most = new long[3];
    Arrays.setAll(most, i -> all.stream().mapToLong(each -> each[i]).max().orElseThrow());
    System.out.println(TAG + most[0] + " " + most[1] + " " + most[2]);
  }

  private static long[] memory(boolean faro) {
    System.gc();
    var pools = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class);
    return new long[] {
      ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
      pools.stream().mapToLong(BufferPoolMXBean::getMemoryUsed).sum(),
      faro ? FaroMetrics.holdings().getOrDefault("outputs.open", 0L) : 0
    };
  }
}
