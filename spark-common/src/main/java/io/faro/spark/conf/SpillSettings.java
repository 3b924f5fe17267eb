package io.faro.spark.conf;

import io.faro.spark.compat.SparkConfig;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.JavaUtils;

/**
 * Spark's settings for spills.
 *
 * @param freeBytes what may be held without asking Spark, and so the least size of a spill
 * @param maxRecords with {@code maxBytes}, where a spill is forced although there is memory
 * @param batchRecords the most records in one stream of a spill file
 */
public record SpillSettings(
    long freeBytes, long maxRecords, long maxBytes, long batchRecords, int fileBufferBytes) {
  private static final String PREFIX = "spark.shuffle.spill.";
  private static final String MAX_BYTES = PREFIX + "maxSizeInBytesForSpillThreshold";

  public static SpillSettings of(SparkConf conf) {
    return of(new SettingsReader(conf));
  }

  static SpillSettings of(SettingsReader reader) {
    SparkConfig spark = reader.spark();
    return new SpillSettings(
        spark.number(PREFIX + "initialMemoryThreshold").longValue(),
        Math.max(1, spark.number(PREFIX + "numElementsForceSpillThreshold").longValue()),
        SparkConfig.isKnown(MAX_BYTES)
            ? spark.number(MAX_BYTES).longValue()
            : reader.parse(
                MAX_BYTES,
                Long.MAX_VALUE + "b",
                "a size such as 64m",
                JavaUtils::byteStringAsBytes),
        Math.max(1, spark.number(PREFIX + "batchSize").longValue()),
        spark.number("spark.shuffle.file.buffer").intValue() << 10);
  }
}
