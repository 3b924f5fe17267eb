package io.faro.spark.conf;

import java.util.stream.Stream;
import org.apache.spark.SparkConf;

/** The names by which settings put Faro into an application. */
public final class FaroClasses {
  public static final String MANAGER_KEY = "spark.shuffle.manager";
  public static final String MANAGER = "io.faro.shuffle.FaroShuffleManager";
  public static final String PLUGIN = "io.faro.spark.FaroPlugin";

  private FaroClasses() {}

  /** Whether Faro's manager can take its place. */
  public static boolean hasSparksManager(SparkConf conf) {
    return Stream.of("sort", "tungsten-sort", "org.apache.spark.shuffle.sort.SortShuffleManager")
        .anyMatch(conf.get(MANAGER_KEY, "sort").strip()::equalsIgnoreCase);
  }
}
