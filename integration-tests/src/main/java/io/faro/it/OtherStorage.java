package io.faro.it;

import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO;

/** A {@code ShuffleDataIO} plugin of which Faro can know nothing. */
public final class OtherStorage extends LocalDiskShuffleDataIO {
  public OtherStorage(SparkConf conf) {
    super(conf);
  }
}
