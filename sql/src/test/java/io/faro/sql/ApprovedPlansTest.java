package io.faro.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpch.TpchTable;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The plans of the TPC-DS and TPC-H queries are those in {@code src/test/plans}. The tables' files
 * have the real ones' sizes, and hold the generator's first rows for the rules to sample. {@code
 * ./faro plans} renews the plans.
 */
class ApprovedPlansTest extends LocalSession {
  private static final boolean RENEWS = Boolean.getBoolean("faro.renewPlans");

  private static final long LEAST_SAMPLED_BYTES = 1_500_000;
  private static final int STRETCH = 8192;

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"tpcds,103", "tpch,22"})
  void noPlanHasChanged(String suite, int queries) throws IOException {
    Path approved = Path.of("src/test/plans", suite);
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", "10m");
    spark.conf().set("spark.sql.shuffle.partitions", 200);
    for (String line : Files.readAllLines(approved.resolveSibling(suite + ".tables"))) {
      if (!line.startsWith("#")) {
        createTable(suite, line.split(" ", 4));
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
  private void createTable(String suite, String[] words) throws IOException {
    Path table = Files.createDirectory(folder.resolve(words[0]));
    int files = Integer.parseInt(words[1]);
    long bytes = Long.parseLong(words[2]);
    List<byte[]> parts =
        bytes < LEAST_SAMPLED_BYTES
            ? List.of(new byte[0])
            : firstRows(suite, words[0], StructType.fromDDL(words[3]));
    for (int i = 0; i < files; i++) {
      byte[] rows = parts.get(Math.min(i, parts.size() - 1));
      try (RandomAccessFile sparse =
          new RandomAccessFile(table.resolve(i + ".parquet").toFile(), "rw")) {
        // Parquet finds its footer from the end, and its rows from the start. Spark reads the
        // largest file first.
        sparse.write(rows);
        sparse.setLength(bytes / files - i);
        sparse.seek(sparse.length() - rows.length);
        sparse.write(rows);
      }
    }
    spark.read().schema(words[3]).parquet(table.toString()).createOrReplaceTempView(words[0]);
  }

  /** Two Parquet files, of one stretch of rows after another. */
  private List<byte[]> firstRows(String suite, String name, StructType columns) throws IOException {
    Stream<Object[]> generated =
        suite.equals("tpch")
            ? StreamSupport.stream(
                    TpchTable.getTable(name).createGenerator(3, 1, 1).spliterator(), false)
                .map(row -> row.toLine().split("\\|", columns.length()))
            : StreamSupport.stream(
                    Results.constructResults(
                            Table.getTable(name),
                            Session.getDefaultSession()
                                .withScale(5)
                                .withTable(Table.getTable(name)))
                        .spliterator(),
                    false)
                .map(rows -> rows.get(0).toArray());
    StructType texts =
        StructType.fromDDL(
            Stream.of(columns.fieldNames())
                .map(column -> column + " string")
                .collect(Collectors.joining(", ")));
    Path written = folder.resolve(name + "-rows");
    spark
        .createDataFrame(generated.limit(2 * STRETCH).map(RowFactory::create).toList(), texts)
        .select(
            Stream.of(columns.fields())
                .map(column -> functions.col(column.name()).cast(column.dataType()))
                .toArray(Column[]::new))
        .coalesce(1)
        .write()
        .option("maxRecordsPerFile", STRETCH)
        .parquet(written.toString());
    List<byte[]> parts = new ArrayList<>();
    for (File file :
        new TreeSet<>(
            List.of(written.toFile().listFiles((parent, file) -> file.startsWith("part"))))) {
      parts.add(Files.readAllBytes(file.toPath()));
    }
    return parts;
  }
}
