package io.faro.sql.joinfilter;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.LocalSession;
import java.nio.file.Path;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A filter's range lets Parquet skip rows, and loses none that joins. */
class KeyRangesTest extends LocalSession {
  private static final int ROWS = 200_000;

  @TempDir Path folder;

  private void sortedSales(String key) {
    forceFilters();
    spark.conf().set("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED");
    table(
        folder,
        "sales",
        "select %s as k, xxhash64(id) as n from range(0, %d, 1, 8)".formatted(key, ROWS));
  }

  private static long rowsRead(Result result) {
    return result.total(FileSourceScanExec.class, "numOutputRows");
  }

  @ParameterizedTest
  @ValueSource(strings = {"id * 1000003 - 5", "int(id)", "date_from_unix_date(int(id))"})
  void aScanSkipsWhatLiesOutside(String key) {
    sortedSales(key);
    table(folder, "wanted", "select %s as k from range(30000, 31000)".formatted(key));
    Result result = checked("select * from sales join wanted using (k)");
    assertThat(result.rows()).hasSize(1000);
    assertThat(rowsRead(result)).isBetween(2000L, 1000L + ROWS / 8);
  }

  @ParameterizedTest
  @ValueSource(strings = {"xxhash64(id)", "date_from_unix_date(int(id * 40 - 4000000))"})
  void extremeKeysAndAFilterThatGivesUpLoseNothing(String key) {
    sortedSales(key);
    table(folder, "wanted", "select %s as k from range(0, %d, 3)".formatted(key, ROWS));
    String sql = "select count(*) from sales join wanted using (k)";
    assertThat(checked(sql).rows().get(0).getLong(0)).isEqualTo(66_667);
    spark.conf().set("spark.faro.sql.joinFilters.maxSize", "1k");
    assertThat(checked(sql).decisions()).contains("Gave up");
  }

  @Test
  void nullsThatJoinAreRead() {
    sortedSales("if(id % 1000 = 0, null, id)");
    assertThat(
            checked(
                    "select * from sales join (select if(id = 0, null, id) j from range(2)) on k <=> j")
                .rows())
        .hasSize(201);
  }

  @Test
  void skippedRowsDoNotTurnTheJoinIntoABroadcast() {
    sortedSales("id");
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", "1m");
    Result result =
        checked("select * from sales join (select id % 1000 as k from range(200000)) using (k)");
    assertThat(rowsRead(result)).isLessThan(ROWS);
    assertThat(result.shape()).contains("SortMergeJoin");
  }

  @Test
  void twinScansAreStillRunOnce() {
    sortedSales("id");

    table(folder, "wanted", "select id as k from range(30000, 31000)");
    String join = " from sales join wanted using (k)";
    Result result = checked("select n" + join + " union all select -k - n % 2" + join);
    assertThat(result.plan().toString()).contains("KeyBound least");
    assertThat(result.operators(ReusedExchangeExec.class)).hasSize(2);
  }

  @Test
  void aScanBelowAUnionWaitsForItsRange() {
    sortedSales("id");
    table(folder, "wanted", "select id as k from range(30000, 31000)");
    Result result =
        checked(
            "select count(*), max(n) from (select * from sales union all select id, id from range(9)) left semi join (select /*+ broadcast */ * from wanted) using (k)");
    assertThat(result.plan().toString()).contains("KeyBound least");
  }
}
