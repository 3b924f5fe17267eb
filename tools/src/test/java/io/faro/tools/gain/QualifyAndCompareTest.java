package io.faro.tools.gain;

import static io.faro.tools.gain.RealLogs.query;
import static io.faro.tools.gain.RealLogs.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.faro.shuffle.ui.DriverView;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.StreamSupport;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the commands make of one application, run without Faro and with it. */
class QualifyAndCompareTest {
  private static final String HOSTILE = "<script>%s\u001b[2J\u009b\u202e\"</svg>";
  private static final String JOIN =
      "select sum(price) from (select id % 1000 as day, id as price from range(1000000)) %s join (select id as day from range(1000) where id < 10) using (day)";
  private static final List<List<String>> REPORT = new ArrayList<>();

  @TempDir static Path folder;
  private static Path stock;
  private static Path faro;

  private static void work(SparkSession spark) {
    query(spark, "scan", "select sum(xxhash64(id) % 9) from range(3000000)");
    query(spark, "inner", JOIN.replace("%s", "inner"));
    query(spark, "outer", JOIN.replace("%s", "left anti"));
    query(spark, "limit", "select * from range(50000) a join range(50000) b using (id) limit 3");
    query(spark, HOSTILE, "select 1");
    assertThatThrownBy(() -> query(spark, "fails", "select raise_error('no') from range(1)"))
        .hasMessageContaining("no");
  }

  @BeforeAll
  static void runBoth() throws IOException {
    stock = RealLogs.write(folder.resolve("stock"), HOSTILE, QualifyAndCompareTest::work);
    faro =
        RealLogs.write(
            folder.resolve("faro"),
            "with Faro",
            spark -> {
              query(spark, "extra", "select 2");
              work(spark);
              REPORT.addAll(DriverView.report(spark.sparkContext()));
            },
            "spark.shuffle.manager=io.faro.shuffle.FaroShuffleManager",
            "spark.faro.sql.earlyAggregates=off",
            "spark.faro.sql.joinFilters=always");
  }

  private static JsonNode named(JsonNode list, String pointer, String name) {
    return StreamSupport.stream(list.spliterator(), false)
        .filter(each -> each.at(pointer).asText().equals(name))
        .findFirst()
        .orElseThrow();
  }

  /** The log as if each task and each step between events had taken the same time. */
  private static String withEvenTimes(String log) {
    AtomicLong clock = new AtomicLong();
    return Pattern.compile("(\"(?:time|Timestamp|Submission Time|Completion Time)\":)\\d+")
        .matcher(log)
        .replaceAll(field -> "$1" + clock.addAndGet(100))
        .replaceAll("(\"Executor Run Time\":)\\d+", "$1 400")
        .replaceAll("(\"(?:Shuffle Write|Fetch Wait) Time\":)\\d+", "$1 0")
        .replaceAll("(\"sort time\",\"Update\":)\"?\\d+\"?", "$1 0");
  }

  @Test
  void aJoinThatDropsItsRowsRanksFirst(@TempDir Path own) throws IOException {
    Path log = Files.writeString(own.resolve("log"), withEvenTimes(Files.readString(stock)));
    JsonNode first = run("qualify", "--json", log).json().at("/applications/0/queries/0");
    assertThat(first.at("/query/name").asText()).isEqualTo("inner");
    assertThat(
            first.at("/query/tasks/droppedRowSeconds").asDouble()
                / first.at("/query/tasks/seconds").asDouble())
        .isBetween(0.3, 0.99);
  }

  @Test
  void queriesAreRankedAndOnlyAJoinThatDropsRowsCountsSo() throws IOException {
    JsonNode queries = run("qualify", "--json", stock).json().at("/applications/0/queries");
    assertThat(queries.findValues("likely").stream().map(gain -> -gain.asDouble()).toList())
        .isSorted();
    JsonNode join = named(queries, "/query/name", "inner");
    assertThat(join.at("/query/tasks/shuffledRows").asLong()).isBetween(1_000_010L, 1_000_012L);
    assertThat(
            join.at("/query/tasks/droppedRowSeconds").asDouble()
                / join.at("/query/tasks/seconds").asDouble())
        .isStrictlyBetween(0.0, 1.0);
    assertThat(join.at("/gain/likely").asDouble())
        .isGreaterThan(join.at("/gain/low").asDouble())
        .isLessThan(join.at("/gain/high").asDouble());
    assertThat(named(queries, "/query/name", "outer").at("/timeShares/droppedRows").asDouble())
        .isZero();
    assertThat(named(queries, "/query/name", "limit").at("/timeShares/droppedRows").asDouble())
        .isZero();
    assertThat(named(queries, "/query/name", "scan").get("reason").asText())
        .startsWith("little to gain");
    assertThat(named(queries, "/query/name", "fails").at("/query/state").asText())
        .isEqualTo("FAILED");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "spark.shuffle.push.enabled":"true"              | leave all shuffles to Spark, because spark.shuffle.push.enabled
          "spark.plugins":"org.apache.gluten.GlutenPlugin" | GlutenPlugin plans the queries
          "spark.shuffle.manager":"my.Manager"             | FaroPlugin runs the SQL rules
          "spark.shuffle.compress":"perhaps"               | could not be checked
          """)
  void whatWouldKeepFaroFromHelpingIsNamed(String setting, String sentence, @TempDir Path own)
      throws IOException {
    String log =
        Files.readString(stock)
            .replace("\"Spark Properties\":{", "\"Spark Properties\":{" + setting + ",");
    assertThat(run("qualify", Files.writeString(own.resolve("log"), log)).out()).contains(sentence);
    assertThat(run("qualify", stock).out()).doesNotContain("What would keep");
  }

  @Test
  void anApplicationOnFaroRanksLast() throws IOException {
    JsonNode last = run("qualify", "--json", faro, stock).json().at("/applications/1");
    assertThat(last.at("/application/name").asText()).isEqualTo("with Faro");
    assertThat(last.at("/obstacles/0").asText()).startsWith("It already runs on Faro");
  }

  @Test
  void runsArePairedByQueryAlthoughTheirIdsDiffer() throws IOException {
    JsonNode pairs = run("compare", stock, faro.getParent(), "--json").json().get("queries");
    assertThat(pairs).hasSize(7);
    JsonNode join = named(pairs, "/name", "inner");
    assertThat(join.at("/second/name").asText()).isEqualTo("inner");
    assertThat(join.at("/second/id")).isNotEqualTo(join.at("/first/id"));
    assertThat(join.at("/second/tasks/shuffledRows").asLong()).isBetween(10_010L, 10_100L);
    assertThat(join.at("/first/bytesRead/localFiles"))
        .isEqualTo(join.at("/first/tasks/shuffledBytes"));
    assertThat(named(pairs, "/name", "extra").get("first").isNull()).isTrue();
    assertThat(named(pairs, "/name", "fails").get("gain").isNull()).isTrue();
    assertThat(run("compare", folder, faro).err()).contains("several applications");
  }

  @Test
  void anEditedProgramIsPairedInOrderAndNotByLine(@TempDir Path own) throws IOException {
    String log = Files.readString(stock);
    Path before =
        Files.writeString(
            own.resolve("a"),
            log.replace("\"inner\"", "\"collect at a.py:1\"")
                .replace("\"outer\"", "\"collect at a.py:2\""));
    Path after =
        Files.writeString(
            own.resolve("b"),
            log.replace("\"inner\"", "\"collect at a.py:2\"")
                .replace("\"outer\"", "\"collect at a.py:3\""));
    assertThat(run("compare", "--json", before, after).json().get("queries"))
        .hasSize(6)
        .allMatch(pair -> pair.at("/first/id").equals(pair.at("/second/id")));
  }

  @Test
  void aQueryWhoseEndWasLostLastsUntilItsLastJob(@TempDir Path own) throws IOException {
    String log = Files.readString(stock).replaceFirst("(?m)^.*SQLExecutionEnd.*\n", "");
    JsonNode found =
        run("qualify", "--json", Files.writeString(own.resolve("log"), log))
            .json()
            .at("/applications/0");
    JsonNode whole = run("qualify", "--json", stock).json().at("/applications/0");
    assertThat(found.at("/application/querySeconds").asDouble())
        .isLessThan(whole.at("/application/querySeconds").asDouble() + 0.001);
    assertThat(found.at("/application/warning").asText()).startsWith("Some queries have no end");
  }

  @Test
  void theLiveReportHasWhatTheRulesSaved() {
    assertThat(REPORT.get(0).get(0))
        .contains("100% by shared memory or from files on the same host");
    assertThat(REPORT.toString()).contains("dropped 990,000 rows").contains("A faster sort");
  }

  @Test
  void namesStayText(@TempDir Path own) throws IOException {
    Path page = own.resolve("page.html");
    for (RealLogs.Output output :
        List.of(
            run("qualify", stock),
            run("qualify", "--json", stock),
            run("compare", stock, stock),
            run("qualify", "absent\u001b"))) {
      assertThat(output.out() + output.err())
          .doesNotContain("\u001b", "\u009b", "\u202e")
          .containsIgnoringCase("001b");
    }
    for (Object[] words :
        new Object[][] {
          {"qualify", stock, "--html", page}, {"compare", stock, faro, "--html=" + page}
        }) {
      assertThat(run(words).status()).isZero();
      assertThat(Files.readString(page))
          .contains("<svg", "&lt;script&gt;%s")
          .doesNotContain("<script", "\"</svg>");
      Files.delete(page);
    }
  }

  @Test
  void wrongOptionsAreRefusedAndOverwriteNoLog() {
    assertThat(run("qualify", "--html", stock, faro).err()).contains("ends in .html");
    assertThat(run("qualify", "--html", "/absent/page.html", faro).err()).contains("Cannot write");
    assertThat(List.of(run("qualify"), run("compare", stock), run("qualify", "--jsn", stock)))
        .allMatch(output -> output.status() == 2 && output.out().isEmpty());
  }
}
