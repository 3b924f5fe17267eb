package io.faro.soak.sql;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;

/** Tables large enough to spill and to trip the cost model, with hot keys and wide rows. */
final class LargeTables {
  /** A table of the catalog, so that an insert changes it under running queries. */
  static final String MEMBERS = "members";

  static final int DAYS = 400;

  private LargeTables() {}

  /** {@code log} gets what it takes to make them again. */
  static void create(SparkSession spark, SplittableRandom random, Path folder, StringBuilder log) {
    int sales = random.nextInt(700_000, 1_200_000);
    int items = List.of(20_000, 60_000, 150_000).get(random.nextInt(3));
    Map<String, String> tables = new LinkedHashMap<>();
    tables.put(
        "sales",
        ("select if(id %% 100 < %d, 7, pmod(xxhash64(id), %d)) k, id ticket, int(pmod(xxhash64(id, 1), %d)) day,"
                + " cast(pmod(xxhash64(id, 2), 100000) / 100 as decimal(%d,2)) price, xxhash64(id, 3) h from range(0, %d, 1, 6)")
            .formatted(random.nextInt(3) * 4, items, DAYS, random.nextBoolean() ? 7 : 20, sales));
    tables.put(
        "items",
        ("select id k, int(id %% 500) segment, sha2(string(id), 256) title,"
                + " concat_ws(' ', transform(sequence(1, %d), i -> md5(string(id * 99 + i)))) body from range(0, %d, 1, 3)")
            .formatted(900_000 / items, items));
    tables.put(
        "returns",
        "select id ticket, int(id %% 30) reason, xxhash64(id, 4) r from range(0, %d, %d, 3)"
            .formatted(sales, List.of(1, 2, 10).get(random.nextInt(3))));
    tables.put("days", "select int(id) day, int(id div 30) month from range(0, 450, 1, 1)");
    tables.put("accounts", "select id * 25 ticket, int(id % 10) kind from range(0, 600000, 1, 2)");
    tables.put(
        "payments",
        "select pmod(xxhash64(id), 15000000) ticket, xxhash64(id, 5) h from range(0, 1500000, 1, 2)");
    tables.put(
        "clicks",
        "select if(id < 1200, 0, id) k, sha2(string(id), 256) who from range(0, 30000, 1, 2)");
    tables.put(
        "pages",
        "select id k, repeat(sha2(string(-id), 256), if(id = 0, 16000, 1)) body from range(0, 500000, 1, 2)");
    boolean partitioned = random.nextInt(4) == 0;
    tables.forEach(
        (name, rows) -> {
          String path = folder.resolve(name).toString();
          DataFrameWriter<Row> writer = spark.sql(rows).write().mode(SaveMode.Ignore);
          boolean byReason = partitioned && name.equals("returns");
          (byReason ? writer.partitionBy("reason") : writer).parquet(path);
          spark.read().parquet(path).createOrReplaceTempView(name);
          log.append(
              "-- %s%s: %s%n".formatted(name, byReason ? ", partitioned by reason" : "", rows));
        });
  }

  /** Every member has sales, before and after {@link #insertMembers}. */
  static void createMembers(SparkSession spark) {
    spark.sql("drop table if exists " + MEMBERS);
    spark.sql("create table " + MEMBERS + " using parquet as " + members(0));
  }

  static void insertMembers(SparkSession spark) {
    spark.sql("insert into " + MEMBERS + " " + members(DAYS / 2));
  }

  private static String members(int first) {
    return "select int(id) day, int(id %% 2) kind from range(%d, %d, 1, 1)"
        .formatted(first, first + DAYS / 2);
  }
}
