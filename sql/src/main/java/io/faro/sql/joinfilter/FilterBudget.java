package io.faro.sql.joinfilter;

import io.faro.sql.compat.Sessions;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.joinfilter.keys.KeyCollector;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.status.api.v1.ExecutorSummary;

/** How large filters may be. The driver keeps all of a query's, and each task gets some. */
final class FilterBudget {
  private static final int SHARE_OF_HEAP = 16;

  private FilterBudget() {}

  static long configured() {
    return SqlSettings.get(SQLConf.get(), SqlSettings.MAX_FILTER_SIZE);
  }

  /** The limit for each of this many filters. */
  static int bytesForEach(int filters, SparkContext context) {
    long heap = Runtime.getRuntime().maxMemory();
    for (ExecutorSummary executor : Sessions.executors(context)) {
      if (executor.memoryMetrics().isDefined()) {
        heap =
            Math.min(
                heap,
                executor.memoryMetrics().get().totalOnHeapStorageMemory() / executor.maxTasks());
      }
    }
    long bytes = Math.min(configured(), heap / SHARE_OF_HEAP / filters);
    long maxResult = context.conf().getSizeAsBytes("spark.driver.maxResultSize", "1g");
    if (maxResult > 0) {
      bytes = Math.min(bytes, maxResult / 2);
    }
    return Integer.highestOneBit(
        (int) Math.max(KeyCollector.LEAST_BYTES, Math.min(bytes, 256 << 20)));
  }
}
