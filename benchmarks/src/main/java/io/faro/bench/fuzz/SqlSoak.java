package io.faro.bench.fuzz;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Submits the {@link SqlFuzzer} to a local Spark, and shows what it prints. */
public final class SqlSoak {
  private SqlSoak() {}

  /** Returns the exit status. */
  public static int run(SparkHome home, long firstSeed, int queries) throws IOException {
    Path folder = Workspace.root().resolve("target/soak/sql-" + home.version() + "-" + firstSeed);
    Map<String, String> settings = new LinkedHashMap<>(home.faroOnClassPath());
    settings.put("spark.shuffle.manager", SparkHome.MANAGER);
    settings.put("spark.master", "local[2]");
    settings.put("spark.driver.host", "127.0.0.1");
    settings.put("spark.driver.memory", "3g");
    settings.put("spark.ui.enabled", "false");
    settings.put("spark.sql.ui.retainedExecutions", "10");
    // Small pages let the tables of many joins fit, and cost less to clear.
    settings.put("spark.buffer.pageSize", "256k");
    settings.put(
        "spark.driver.extraJavaOptions",
        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m -Dfaro.sql.trialRows=3");
    List<String> command = home.submit(settings, Workspace.benchJar(), SqlFuzzer.class.getName());
    command.addAll(List.of("" + firstSeed, "" + queries, folder.toString()));
    System.out.println(
        "Random queries from seed " + firstSeed + "; the log is " + folder.resolve("driver.log"));
    Process fuzzer = SparkHome.start(command, folder.resolve("driver.log"), true);
    try {
      fuzzer.getInputStream().transferTo(System.out);
      return fuzzer.onExit().join().exitValue();
    } finally {
      fuzzer.destroy();
    }
  }
}
