package io.faro.tools.gain;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code qualify} counts time for a rule only where that rule then acts. */
class RuleAgreementTest {
  private static final Map<String, String> WORK_BY_RULE =
      Map.of(
          "joinFilters",
          "droppedRows",
          "stageFilters",
          "droppedRows",
          "earlyAggregates",
          "groupedRows",
          "mergedScans",
          "repeatedScans",
          "aggregates",
          "aggregates",
          "windows",
          "windows");

  /** Each has the one kind of work that it is about, and whether Faro reduces that. */
  private record Case(String work, boolean acts, String sql) {}

  private static final List<Case> CASES =
      List.of(
          new Case(
              "droppedRows",
              true,
              "select sum(id) from sales join days using (day) where month = 1"),
          new Case("droppedRows", false, "select sum(id) from sales join few_days using (day)"),
          new Case("droppedRows", false, "select sum(id) from sales join csv_days using (day)"),
          new Case(
              "droppedRows",
              true,
              "select sum(id) from sales join csv_days using (day) where month = 1"),
          new Case(
              "droppedRows",
              false,
              "select sum(id) from sales join rdd_days using (day) where month = 1"),
          new Case(
              "droppedRows",
              false,
              "select sum(id) from sales join v2_days using (day) where month = 1"),
          new Case(
              "droppedRows",
              false,
              "select sum(id) from sales join days using (day) where same(month) = 1"),
          new Case(
              "droppedRows",
              false,
              "select sum(id) from sales s join days d on double(s.day) = double(d.day) where month = 1"),
          new Case(
              "droppedRows",
              false,
              "select sum(id) from range(9000) join days on id = day where month = 1"),
          new Case(
              "groupedRows",
              true,
              "select month, sum(id) from sales join days using (day) group by month"),
          new Case(
              "groupedRows",
              false,
              "select month, sum(id * month) from sales join days using (day) group by month"),
          new Case(
              "groupedRows",
              false,
              "select month, sum(price) from sales join days using (day) group by month"),
          new Case(
              "repeatedScans",
              true,
              "select max(id) from sales where day < 9 union all select max(id) from sales where day > 90"),
          new Case(
              "repeatedScans",
              false,
              "select max(id) from sales union all select max(day) from sales"),
          new Case(
              "repeatedScans",
              false,
              "select max(id) from (select id from sales where day < 9 union all select id from sales where day > 90)"),
          new Case(
              "aggregates",
              true,
              "select month, max(string(day + 1)), count(*), avg(day) from days group by month"),
          new Case(
              "aggregates", false, "select month, count(*), stddev(day) from days group by month"),
          new Case(
              "windows",
              true,
              "select lag(day) over w, sum(day) over w from days window w as (partition by month order by day)"),
          new Case(
              "windows",
              false,
              "select rank() over w, avg(day) over (partition by month order by day rows 3 preceding) from days window w as (partition by month order by day)"));

  @TempDir Path folder;

  private void work(SparkSession spark) {
    spark.udf().register("same", (UDF1<Long, Long>) value -> value, DataTypes.LongType);
    String days = "select id day, id div 30 month from range(1000)";
    Map.of(
            "sales",
            "select id, id % 1000 day, double(id) price from range(1000000)",
            "days",
            days,
            "few_days",
            days + " where id < 30",
            "csv_days",
            days + " where id < 90")
        .forEach(
            (table, rows) -> {
              String format = table.startsWith("csv") ? "csv" : "parquet";
              String path = folder.resolve(table).toString();
              spark.sql(rows).write().mode("ignore").format(format).save(path);
              spark
                  .read()
                  .format(format)
                  .schema(spark.sql(rows).schema())
                  .load(path)
                  .createOrReplaceTempView(table);
            });
    spark
        .createDataFrame(spark.sql(days).javaRDD(), spark.sql(days).schema())
        .createOrReplaceTempView("rdd_days");
    spark.conf().set("spark.sql.sources.useV1SourceList", "");
    spark.read().parquet(folder.resolve("days").toString()).createOrReplaceTempView("v2_days");
    CASES.forEach(each -> RealLogs.query(spark, each.sql(), each.sql()));
  }

  @Test
  void workCountsWhereItsRuleActsAndNowhereElse() throws IOException {
    Map<String, JsonNode> shares = new HashMap<>();
    RealLogs.run("qualify", "--json", RealLogs.write(folder.resolve("stock"), "stock", this::work))
        .json()
        .at("/applications/0/queries")
        .forEach(each -> shares.put(each.at("/query/name").asText(), each.get("timeShares")));
    Map<String, Set<String>> reduced =
        reducedWork(
            RealLogs.write(
                folder.resolve("faro"),
                "faro",
                this::work,
                "spark.shuffle.manager=io.faro.shuffle.FaroShuffleManager"));

    assertThat(CASES)
        .allSatisfy(
            each -> {
              assertThat(reduced.get(each.sql()).contains(each.work()))
                  .as("the rule acts")
                  .isEqualTo(each.acts());
              assertThat(shares.get(each.sql()).get(each.work()).asDouble() > 0)
                  .as("qualify counts it")
                  .isEqualTo(each.acts());
            });
  }

  private static Map<String, Set<String>> reducedWork(Path log) throws IOException {
    Map<Long, Set<String>> byId = new HashMap<>();
    Map<String, Set<String>> byName = new HashMap<>();
    for (String line : Files.readAllLines(log)) {
      JsonNode event = new ObjectMapper().readTree(line);
      Set<String> work =
          byId.computeIfAbsent(
              event.path(event.has("rule") ? "query" : "executionId").asLong(-1),
              id -> new TreeSet<>());
      if (event.path("outcome").asText().equals("fired")) {
        work.add(WORK_BY_RULE.getOrDefault(event.get("rule").asText(), ""));
      } else if (event.has("description")) {
        byName.put(event.get("description").asText(), work);
      }
    }
    return byName;
  }
}
