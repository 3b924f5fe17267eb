package io.faro.shuffle.conf;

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
  static SpillSettings of(ConfText conf) {
    String prefix = "spark.shuffle.spill.";
    return new SpillSettings(
        conf.bytes(prefix + "initialMemoryThreshold", "5m"),
        Math.max(1, count(conf, prefix + "numElementsForceSpillThreshold", Long.MAX_VALUE)),
        conf.bytes(prefix + "maxSizeInBytesForSpillThreshold", Long.toString(Long.MAX_VALUE)),
        Math.max(1, count(conf, prefix + "batchSize", 10_000)),
        conf.parse(
            "spark.shuffle.file.buffer",
            "32k",
            "a size such as 64k",
            text -> Math.toIntExact(JavaUtils.byteStringAsKb(text) << 10)));
  }

  private static long count(ConfText conf, String key, long byDefault) {
    return conf.parse(key, Long.toString(byDefault), "a whole number", Long::valueOf);
  }
}
