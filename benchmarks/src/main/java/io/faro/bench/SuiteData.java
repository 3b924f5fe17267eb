package io.faro.bench;

import io.faro.bench.app.GeneratedTable;
import io.faro.bench.app.TableWriter;
import io.faro.bench.cluster.Cluster;
import io.faro.harness.SparkApplication;
import io.faro.harness.Suite;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;
import org.jspecify.annotations.Nullable;

/** Makes sure that the tables of some queries exist. */
public final class SuiteData {
  private SuiteData() {}

  static List<String> tablesOf(Suite suite, String query) {
    return GeneratedTable.all(suite, 1).stream()
        .map(GeneratedTable::name)
        .filter(suite.words(query)::contains)
        .toList();
  }

  /** Returns the folder of this scale's tables, below {@code parent} or in the user's cache. */
  public static String ensure(
      Suite suite,
      Cluster cluster,
      @Nullable String parent,
      double scale,
      boolean partitioned,
      List<String> queries)
      throws IOException {
    List<String> tables =
        queries.stream().flatMap(query -> tablesOf(suite, query).stream()).distinct().toList();
    if (parent == null && !cluster.isLocal()) {
      throw new IllegalArgumentException(
          "--master needs --data: a folder or URI that all executors can read and write");
    }
    String root =
        parent == null
            ? Workspace.cache().resolve(suite.tables().id()).toString()
            : parent.contains(":/") ? parent : Path.of(parent).toAbsolutePath().toString();
    String folder =
        root
            + (suite == Suite.TPCDS ? "/scale-" : "/" + suite.tables().id() + "-scale-")
            + BigDecimal.valueOf(scale).stripTrailingZeros().toPlainString()
            + (partitioned ? "-partitioned" : "");
    if (cluster.isLocal()
        && tables.stream()
            .allMatch(table -> Files.exists(Path.of(folder, table, TableWriter.DONE)))) {
      return folder;
    }
    try (SparkApplication generator =
            cluster.startGenerator(
                TableWriter.class,
                suite.name(),
                folder,
                "" + scale,
                "" + partitioned,
                String.join(",", tables));
        ProgressBar bar =
            new ProgressBarBuilder()
                .setTaskName("Generating " + suite.title)
                .setInitialMax(100)
                .setStyle(ProgressBarStyle.ASCII)
                .hideEta()
                .build()) {
      generator.forEachReply(Long.class, bar::stepTo);
    }
    return folder;
  }
}
