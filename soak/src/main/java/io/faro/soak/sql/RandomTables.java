package io.faro.soak.sql;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;

/** Makes a few small tables, of random schemas and kinds, as temporary views. */
final class RandomTables {
  private enum Storage {
    PARQUET,
    PARTITIONED,
    ORC,
    CSV,
    JSON,
    CACHED,
    LOCAL,
    RDD
  }

  private static final int TABLES = 4;

  private RandomTables() {}

  /** {@code log} gets what it takes to make them again. */
  static List<Relation> create(
      SparkSession spark, SplittableRandom random, Path folder, StringBuilder log) {
    List<SqlType> types = new ArrayList<>(List.of(SqlType.values()));
    if (spark.version().startsWith("3.")) {
      types.remove(SqlType.COLLATED);
    }
    // Few types for all tables, so that their columns can be joined.
    List<SqlType> chosen = new ArrayList<>(List.of(SqlType.INT));
    random.ints(3, 0, types.size()).forEach(i -> chosen.add(types.get(i)));
    List<Relation> tables = new ArrayList<>();
    for (int i = 0; i < TABLES; i++) {
      List<Relation.Column> columns =
          new ArrayList<>(List.of(new Relation.Column("c0", SqlType.INT)));
      for (int count = random.nextInt(2, 5); columns.size() < count; ) {
        columns.add(
            new Relation.Column("c" + columns.size(), chosen.get(random.nextInt(chosen.size()))));
      }
      Relation table = new Relation("t" + i, columns);
      String rows = rows(table, random);
      // Local rows are by far the quickest to scan, but Spark applies their conditions while it
      // plans, and Comet reads only files.
      Storage storage =
          random.nextInt(3) > 0
              ? (random.nextInt(4) == 0 ? Storage.LOCAL : Storage.PARQUET)
              : Storage.values()[random.nextInt(Storage.values().length)];
      if (chosen.contains(SqlType.COLLATED)
          && (storage == Storage.CSV || storage == Storage.JSON)) {
        storage = Storage.ORC;
      }
      log.append("-- %s is %s: %s%n".formatted(table.sql(), storage, rows));
      store(spark.sql(rows), storage, folder.resolve(table.sql()).toString())
          .createOrReplaceTempView(table.sql());
      tables.add(table);
    }
    return tables;
  }

  private static String rows(Relation table, SplittableRandom random) {
    int nullsOfTen = random.nextInt(3);
    Supplier<String> row =
        () ->
            table.columns().stream()
                .map(
                    column ->
                        random.nextInt(10) < nullsOfTen
                            ? column.type().nullValue()
                            : column.type().randomValue(random))
                .collect(Collectors.joining(", ", "(", ")"));
    int count = random.nextBoolean() ? random.nextInt(2, 10) : random.nextInt(10, 40);
    return "select * from values %s as t(%s)"
        .formatted(
            Stream.generate(row).limit(count).collect(Collectors.joining(", ")), table.names());
  }

  private static Dataset<Row> store(Dataset<Row> rows, Storage storage, String path) {
    SparkSession spark = rows.sparkSession();
    DataFrameWriter<Row> writer = rows.write().mode(SaveMode.Ignore);
    return switch (storage) {
      case LOCAL -> rows;
      case RDD -> spark.createDataFrame(rows.javaRDD(), rows.schema());
      case ORC -> {
        writer.orc(path);
        yield spark.read().orc(path);
      }
      case CSV, JSON -> {
        writer.format(storage.name()).save(path);
        yield spark.read().schema(rows.schema()).format(storage.name()).load(path);
      }
      case PARTITIONED -> {
        writer.partitionBy("c0").parquet(path);
        yield spark.read().schema(rows.schema()).parquet(path);
      }
      case PARQUET, CACHED -> {
        writer.parquet(path);
        yield storage == Storage.CACHED
            ? spark.read().parquet(path).cache()
            : spark.read().parquet(path);
      }
    };
  }
}
