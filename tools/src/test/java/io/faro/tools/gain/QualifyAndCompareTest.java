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
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.StreamSupport;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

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

  @Test
  void aJoinThatDropsItsRowsRanksFirst(@TempDir Path own) throws IOException {
    Path log =
        Files.writeString(own.resolve("log"), RealLogs.withEvenTimes(Files.readString(stock)));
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
          "spark.memory.offHeap.enabled":"true"            | sorts and windows stay Spark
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

  @ParameterizedTest
  @CsvSource({
    "spark.sql.files.ignoreMissingFiles, true",
    "spark.sql.files.ignoreCorruptFiles, TRUE",
    "spark.sql.exchange.reuse, false",
    "spark.sql.execution.reuseSubquery, false"
  })
  void aSettingUnderWhichFiltersDeclineLowersThePromise(String key, String value, @TempDir Path own)
      throws IOException {
    String even = RealLogs.withEvenTimes(Files.readString(stock));
    String log =
        even.replace(
            "\"Spark Properties\":{", "\"Spark Properties\":{\"%s\":\"%s\",".formatted(key, value));
    JsonNode with =
        run("qualify", "--json", Files.writeString(own.resolve("log"), log))
            .json()
            .at("/applications/0");
    JsonNode without =
        run("qualify", "--json", Files.writeString(own.resolve("even"), even))
            .json()
            .at("/applications/0");
    assertThat(with.at("/obstacles/0").asText()).contains(key);
    assertThat(named(with.get("queries"), "/query/name", "inner").at("/gain/likely").asDouble())
        .isLessThan(
            named(without.get("queries"), "/query/name", "inner").at("/gain/likely").asDouble());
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

  private static JsonNode join(Path own, String log) throws IOException {
    return named(
        run("qualify", "--json", Files.writeString(own.resolve("log"), log))
            .json()
            .at("/applications/0/queries"),
        "/query/name",
        "inner");
  }

  @Test
  void retriedAndFailedTasksLeaveThePredictionAsItIs(@TempDir Path own) throws IOException {
    String log = RealLogs.withEvenTimes(Files.readString(stock));
    JsonNode clean = join(own, log);
    // Those of the join's large input.
    Pattern tasks =
        Pattern.compile("(?m)^.*SparkListenerTaskEnd.*\"Shuffle Records Written\":500000.*\n");
    assertThat(log).containsPattern(tasks);
    for (UnaryOperator<String> twice :
        List.<UnaryOperator<String>>of(
            task -> task + task.replace("\"Stage Attempt ID\":0", "\"Stage Attempt ID\":1"),
            task -> task.replace("\"Reason\":\"Success\"", "\"Reason\":\"TaskKilled\"") + task)) {
      JsonNode retried =
          join(
              own,
              tasks
                  .matcher(log)
                  .replaceAll(task -> Matcher.quoteReplacement(twice.apply(task.group()))));
      assertThat(retried.at("/query/tasks/seconds").asDouble())
          .isGreaterThan(clean.at("/query/tasks/seconds").asDouble());
      for (String part : List.of("/gain", "/timeShares", "/query/tasks/shuffledRows")) {
        assertThat(retried.at(part)).isEqualTo(clean.at(part));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"JobStart", "JobStart|StageSubmitted"})
  void tasksCountWithoutTheirJobsStart(String lost, @TempDir Path own) throws IOException {
    String log = Files.readString(stock);
    JsonNode clean = join(own, log);
    JsonNode damaged =
        join(own, log.replaceAll("(?m)^\\{\"Event\":\"SparkListener(" + lost + ")\".*\n", ""));
    assertThat(damaged.at("/query/tasks")).isEqualTo(clean.at("/query/tasks"));
    assertThat(damaged.at("/query/jobSeconds").asDouble()).isPositive();
  }

  @Test
  void compareSumsTheCostsAndPutsSlowerQueriesFirst(@TempDir Path own) throws IOException {
    String log =
        Files.readString(stock)
            .replace(
                "\"Output Metrics\":{\"Bytes Written\":0",
                "\"Output Metrics\":{\"Bytes Written\":1000")
            .replace("\"Disk Bytes Spilled\":0", "\"Disk Bytes Spilled\":7");
    Path slower =
        Files.writeString(
            own.resolve("log"),
            Pattern.compile("(SQLExecutionEnd\",\"executionId\":3,\"time\":)(\\d+)")
                .matcher(log)
                .replaceFirst(end -> "$1" + (Long.parseLong(end.group(2)) + 5000)));
    JsonNode result = run("compare", "--json", stock, slower).json();
    assertThat(result.at("/queries/0/name").asText()).isEqualTo("limit");
    assertThat(result.at("/first/total/shuffledBytes").asLong())
        .isPositive()
        .isEqualTo(result.at("/second/total/shuffledBytes").asLong());
    assertThat(result.at("/second/total/writtenBytes").asLong() / 1000)
        .isPositive()
        .isEqualTo(result.at("/second/total/spilledBytes").asLong() / 7);
    assertThat(run("compare", stock, slower).out())
        .contains("Slower in B: 1.")
        .containsPattern("Executor CPU, s .* 100%");
    // That query now overlaps the later ones.
    assertThat(result.at("/second/total/seconds").asDouble())
        .isLessThan(
            StreamSupport.stream(result.get("queries").spliterator(), false)
                    .mapToDouble(pair -> pair.at("/second/seconds").asDouble())
                    .sum()
                - 0.05);
    Path cut =
        Files.writeString(
            own.resolve("cut"),
            log.substring(
                0, log.lastIndexOf('{', log.indexOf("SQLExecutionEnd\",\"executionId\":3"))));
    assertThat(run("compare", "--json", stock, cut).json().at("/queries/0/gain").isNumber())
        .isFalse();
    assertThat(run("compare", stock, cut).out()).contains("failed or did not run in B: ");
  }
}
