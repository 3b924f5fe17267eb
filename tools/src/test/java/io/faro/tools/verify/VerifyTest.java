package io.faro.tools.verify;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VerifyTest {
  private static final Map<String, String> SETTINGS =
      Map.of(
          "spark.master", "local[2]",
          "spark.driver.host", "127.0.0.1",
          "spark.ui.enabled", "false",
          "spark.sql.shuffle.partitions", "2",
          "spark.sql.warehouse.dir", Path.of("target/warehouse").toAbsolutePath().toString());

  @TempDir Path folder;

  private record Printed(int status, String text) {}

  @BeforeAll
  static void configure() {
    SETTINGS.forEach(System::setProperty);
  }

  @AfterAll
  static void restore() {
    SETTINGS.keySet().forEach(System::clearProperty);
  }

  private static Printed run(Object... words) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    PrintStream both = new PrintStream(bytes, true, StandardCharsets.UTF_8);
    int status = VerifyCommand.run(Stream.of(words).map(Object::toString).toList(), both, both);
    return new Printed(status, bytes.toString(StandardCharsets.UTF_8));
  }

  @Test
  void eachQueryGetsItsOutcomeAndBothTimes() throws IOException {
    Files.writeString(
        folder.resolve("1 tables.sql"),
        "\uFEFFSET groups=7; SET spark.faro.sql.enabled=auto;\r\ncreate temporary view t as select id % ${groups} k, id from range(5000); -- a ; here\r\n");
    Files.writeString(
        folder.resolve("2 queries.SQL"),
        """
        select k, k, max(string(id)), binary(';'), map(k, array(binary('a'))) from t group by k order by 1;
        select 0.1d + if('${spark.faro.sql.enabled}' = 'off', 1e-15, 0);
        select id from range(9) order by if('${spark.faro.sql.enabled}' = 'off', id, -id);
        select 1 k, explode(if('${spark.faro.sql.enabled}' = 'off', array(1, 2), array(2, 1))) order by k;
        select if('${spark.faro.sql.enabled}' = 'off', 1234567.8499999999d, 1234567.85d);
        select uuid();
        select '${spark.faro.sql.enabled}';
        select assert_true('${spark.faro.sql.enabled}' = 'off', '<b>');
        select * from absent;
        create temporary view t as select 1;
        select 1
        """);
    Path page = folder.resolve("page.html");
    Printed printed = run(folder, "--json", "--runs", 1, "--html", page);
    JsonNode queries = new ObjectMapper().readTree(printed.text()).get("queries");

    assertThat(printed.status()).isEqualTo(1);
    assertThat(queries.findValuesAsText("answers"))
        .containsExactly(
            "EQUAL",
            "LAST_DIGITS",
            "UNSURE_ORDER",
            "OTHER_ORDER",
            "LAST_DIGITS",
            "VARIES",
            "DIFFERENT",
            "FAILED",
            "FAILED",
            "FAILED");
    assertThat(queries.at("/0/rules").toString()).contains("aggregates", "sorts");
    assertThat(queries.at("/0/on/rows").asInt()).isEqualTo(7);
    assertThat(queries.get(0).findValues("seconds"))
        .hasSize(2)
        .allMatch(time -> time.asDouble() > 0);
    assertThat(Files.readString(page))
        .contains(
            "queries.SQL:8: It fails only with the rules on",
            "&lt;b&gt;",
            "Nothing after it has run",
            "`absent` cannot be found")
        .doesNotContain("<b>");
  }

  @Test
  void aWriteIsRefusedBeforeAnyQueryRuns() throws IOException {
    Path target = folder.resolve("target");
    Path file =
        Files.writeString(
            folder.resolve("a.sql"),
            "select 1;\nset verb=insert overwrite directory '"
                + target
                + "' using csv;\n${verb} select 1");
    Printed printed = run(file);
    assertThat(printed.status()).isEqualTo(2);
    assertThat(printed.text()).contains("a.sql:3 could write").doesNotContain("Running");
    assertThat(target).doesNotExist();
  }

  @Test
  void onlyStatementsThatCannotWriteAreAdmitted() throws IOException {
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      for (String text :
          List.of(
              "insert into t select 1",
              "with a as (select 1) insert overwrite t select * from a",
              "from s insert into t select *",
              "from s insert into identifier('t') select *",
              "insert into identifier('t' || 'u') values (1)",
              "create table t using parquet as select 1",
              "create or replace view v as select 1",
              "create function f as 'a.B'",
              "create function f(x int) returns int return x",
              "merge into t using s on true when matched then delete",
              "update t set a = 1",
              "delete from t",
              "truncate table t",
              "drop view v",
              "alter table t drop partition (a = 1)",
              "analyze table t compute statistics",
              "load data inpath 'a' into table t",
              "execute immediate 'drop table t'",
              "call system.expire_snapshots('t')")) {
        assertThatThrownBy(() -> ReadOnly.kindOf(new SqlStatement("a:1", text), spark), text)
            .hasMessageContaining("a:1 could write");
      }
      assertThat(
              Stream.of(
                      "with a as (select 1) select * from a",
                      "values (1)",
                      "table t",
                      "use db",
                      "create temporary view v using csv options (path 'a')",
                      "declare x = 1",
                      "create temporary function f(x int) returns int return x + 1",
                      "set var x = 2",
                      "set time zone 'UTC'")
                  .map(text -> ReadOnly.kindOf(new SqlStatement("", text), spark).name()))
          .containsExactly(
              "QUERY",
              "QUERY",
              "QUERY",
              "DEFINITION",
              "DEFINITION",
              "DEFINITION",
              "DEFINITION",
              "DEFINITION",
              "SETTING");
      assertThatThrownBy(
              () -> ReadOnly.kindOf(new SqlStatement("a:1", "select '${hivevar:day}'"), spark))
          .hasMessageContaining("${hivevar:day} is not set. Put 'SET day=VALUE;'");
      assertThat(
              ResultOrder.of(
                  spark
                      .sql("select id, -id a, 1 b from range(9) order by a, 1 limit 3")
                      .queryExecution()
                      .analyzed()))
          .isEqualTo(new ResultOrder(List.of(1, 0), true));
    }
  }

  @Test
  void wrongFilesAndOptionsAreNamed() throws IOException {
    Path wide = Files.writeString(folder.resolve("wide.txt"), "select 1", StandardCharsets.UTF_16);
    assertThat(run(wide).text()).contains("wide.txt is not in UTF-8");
    assertThat(run(folder.resolve("absent.sql")).text()).contains("there is no such file");
    assertThat(run(folder).text()).contains("needs a file with SQL");
    assertThat(run("--master", "yarn").text()).contains("after the files and a --");
    assertThat(run("--runs", "0").text()).contains("from 1 to 999");
    assertThatThrownBy(() -> SqlStatement.split("a", "select 1;\n/* select 2;"))
        .hasMessage("a:2: this comment has no end");
  }

  @Test
  void statementsAreSplitOnlyAtTheirOwnSemicolons() {
    List<String> parts =
        List.of(
            "';'",
            "\"a;\"",
            "`;`",
            "'\\';'",
            "r'\\'",
            "/* ; */ 1",
            "-- ;\n 2",
            "/* /* ; */ ; */ 3",
            "'\uD83D\uDE00;'");
    SplittableRandom random = new SplittableRandom(1);
    for (int round = 0; round < 200; round++) {
      List<String> statements =
          Stream.generate(
                  () ->
                      "select "
                          + String.join(
                              ", ", random.ints(3, 0, parts.size()).mapToObj(parts::get).toList()))
              .limit(1 + random.nextInt(4))
              .toList();
      String text =
          String.join(random.nextBoolean() ? ";" : " ;\r\n; -- it's\n", statements)
              + List.of("", ";", " -- end").get(round % 3);
      assertThat(SqlStatement.split("", text).stream().map(SqlStatement::text))
          .containsExactlyElementsOf(statements);
    }
  }

  @Test
  void aDigestTellsLookalikesApartAndDoesNotDependOnPartitions() {
    List<Row> rows = new ArrayList<>();
    for (Object value :
        Arrays.asList(null, "null", "Aa", "BB", "", new byte[] {1}, new byte[] {2}, 0.0, -0.0)) {
      rows.add(RowFactory.create(value));
    }
    assertThat(rows.stream().map(row -> RowDigest.of(List.of(row).iterator()).answer()))
        .doesNotHaveDuplicates();
    Row first = RowFactory.create(1, 1);
    assertThat(RowDigest.of(List.of(first, RowFactory.create(2, 1)).iterator(), 0).keyChain())
        .isEqualTo(
            RowDigest.of(List.of(first).iterator(), 0)
                .then(RowDigest.of(List.of(RowFactory.create(2, 9)).iterator(), 0))
                .keyChain())
        .isNotEqualTo(
            RowDigest.of(List.of(RowFactory.create(2, 1), first).iterator(), 0).keyChain());
    for (int cut = 0; cut < rows.size(); cut++) {
      assertThat(
              RowDigest.joined(
                      List.of(
                          RowDigest.of(rows.subList(0, cut).iterator()),
                          RowDigest.of(rows.subList(cut, rows.size()).iterator())))
                  .chain())
          .isEqualTo(RowDigest.of(rows.iterator()).chain());
    }
  }
}
