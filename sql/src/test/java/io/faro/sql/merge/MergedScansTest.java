package io.faro.sql.merge;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.RuleTest;
import io.faro.sql.conf.RuleSetting;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MergedScansTest extends RuleTest {
  @TempDir Path folder;

  MergedScansTest() {
    super(RuleSetting.MERGED_SCANS);
  }

  @BeforeEach
  void tables() {
    force();
    table(
        folder,
        "sales",
        "select id % 100 as k, if(id % 9 = 0, null, int(id % 50)) as n, cast(id % 97 as decimal(7,2)) as price from range(5000)");
    table(folder, "days", "select id as k, id % 12 as month from range(100)");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "select sum(price), count(*) from sales where n < 10 and k > 3; select avg(price), count(n) from sales where n > 40 and k > 3",
        "select avg(price), count(distinct price) from sales where n < 10; select count(price), count(distinct price) from sales where n = 77",
        "select sum(distinct n) from sales where k > 9; select count(distinct n), max(k) from sales where k = 1",
        "select /*+ broadcast(days) */ count(*) from sales join days using (k) where month = 1 and n < 9;"
            + "select /*+ broadcast(days) */ sum(n) from sales join days using (k) where month = 2"
      })
  void theTableIsReadOnce(String parts) {
    Result result =
        fires("select * from (" + parts.replace(";", ") cross join (") + ")", "ReusedExchange");
    assertThat(result.operators(FileSourceScanExec.class))
        .filteredOn(scan -> scan.relation().dataSchema().length() == 3)
        .hasSize(1);
  }

  @Test
  void subqueriesShareOneScan() throws Exception {
    String sql =
        "select (select sum(n) from sales where k < 10), (select max(n) from sales where k > 90), (select count(*) from sales where k = 50)";
    fires(sql, "");
    AtomicLong rows = new AtomicLong();
    listen(
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd end) {
            rows.addAndGet(end.taskMetrics().inputMetrics().recordsRead());
          }
        },
        () -> run(sql));
    assertThat(rows.get()).isBetween(5000L, 5001L);
  }

  @Test
  void itKeepsPruningAndRaisesNoNewError() {
    spark.table("sales").where("k < 5").write().partitionBy("k").parquet(folder + "/parts");
    spark.read().parquet(folder + "/parts").createOrReplaceTempView("parts");
    spark.table("sales").write().json(folder + "/texts");
    spark.read().json(folder + "/texts").createOrReplaceTempView("texts");
    String sql = "select sum(n) from %1$s where k = 1 union all select sum(n) from %1$s where %2$s";
    doesNotFire(sql.formatted("parts", "k = 2"), "read other partitions");
    doesNotFire(sql.formatted("texts", "k = 2"), "may depend on the columns that are read");
    doesNotFire(sql.formatted("sales", "k > 1 and 6 div (k - 1) > n"), "could fail");
    spark.conf().unset("spark.faro.sql.mergedScans");
    doesNotFire(sql.formatted("sales", "k = 2"), "too few rows");
  }

  @Test
  void twoListingsOfOneFolderKeepTheirOwnFiles() {

    table(folder, "old", "select id as k from range(100)");
    spark.table("old").write().mode("append").parquet(folder + "/old");
    spark.read().parquet(folder + "/old").createOrReplaceTempView("new");
    assertThat(
            run("select count(*) from old where k < 10 union all select count(*) from new where k < 20")
                .rows())
        .hasToString("[[10], [40]]");
  }

  @Test
  void theGreatestStringOfACollationIsNotOverwrittenByOtherRows() {
    force();
    spark.conf().set("spark.sql.codegen.factoryMode", "NO_CODEGEN");
    spark.conf().set("spark.sql.codegen.wholeStage", false);
    table(folder, "letters", "select chr(97 + id) w from range(0, 3, 1, 1)");
    spark
        .read()
        .schema("w string collate utf8_lcase")
        .parquet(folder.resolve("letters").toString())
        .createOrReplaceTempView("words");
    assertThat(
            doesNotFire(
                    "select max(w) from words where w < 'b' union all select max(w) from words where w > 'b'",
                    "collation")
                .rows())
        .hasToString("[[a], [c]]");
  }
}
