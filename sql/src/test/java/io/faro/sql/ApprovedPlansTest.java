package io.faro.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The plans of the TPC-DS and TPC-H queries are those in {@code src/test/plans}. The tables are
 * empty files of the real ones' sizes. {@code ./faro plans} renews the plans.
 */
class ApprovedPlansTest extends LocalSession {
  private static final boolean RENEWS = Boolean.getBoolean("faro.renewPlans");

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"tpcds,103", "tpch,22"})
  void noPlanHasChanged(String suite, int queries) throws IOException {
    Path approved = Path.of("src/test/plans", suite);
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", "10m");
    spark.conf().set("spark.sql.shuffle.partitions", 200);
    for (String line : Files.readAllLines(approved.resolveSibling(suite + ".tables"))) {
      if (!line.startsWith("#")) {
        createTable(line.split(" ", 4));
      }
    }
    List<String> changed = new ArrayList<>();
    File[] texts = new File("target/queries", suite).listFiles();
    assertThat(texts).hasSize(queries);
    for (File text : texts) {
      Path file = Files.createDirectories(approved).resolve(text.getName().replace(".sql", ".txt"));
      String plan =
          Outline.of(spark.sql(Files.readString(text.toPath())).queryExecution().executedPlan())
              .toString();
      if (RENEWS) {
        Files.writeString(file, plan);
      } else if (!plan.equals(Files.readString(file))) {
        changed.add(text.getName());
      }
    }
    assertThat(changed).as("Other plans. Run ./faro plans, and read git diff").isEmpty();
  }

  /** The words are its name, the number of its files, their bytes, and its columns. */
  private void createTable(String[] words) throws IOException {
    Path table = Files.createDirectory(folder.resolve(words[0]));
    int files = Integer.parseInt(words[1]);
    for (int i = 0; i < files; i++) {
      try (RandomAccessFile sparse =
          new RandomAccessFile(table.resolve(i + ".parquet").toFile(), "rw")) {
        sparse.setLength(Long.parseLong(words[2]) / files);
      }
    }
    spark.read().schema(words[3]).parquet(table.toString()).createOrReplaceTempView(words[0]);
  }
}
