package io.faro.sql.sort;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.OperatorTest;
import io.faro.sql.conf.RuleSetting;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SortsTest extends OperatorTest {
  private static final String SORT = "FaroSort";

  SortsTest() {
    super(RuleSetting.SORTS);
  }

  @Test
  void anyKeysSortAsInSparkAndTiesKeepTheirOrder() {
    rows(6_000);
    SplittableRandom random = new SplittableRandom(1);
    Stream.concat(COLUMNS.stream(), Stream.generate(() -> anyOrder(random, 4)).limit(25))
        .forEach(order -> sameRows("select * from t sort by " + order, SORT));
  }

  @Test
  void runsOnDiskMergeInSeveralPasses() {
    rows(60_000);
    SplittableRandom random = new SplittableRandom(2);
    for (int round = 0; round < 4; round++) {
      assertThat(
              metric(
                  spilling("select * from t sort by " + anyOrder(random, 3), SORT, 500, true),
                  SORT,
                  "spillSize"))
          .isPositive();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "text collate utf8_lcase desc",
        "text collate unicode_ci_ai, tiny",
        "concat(text, repeat(' ', tiny % 3)) collate utf8_binary_rtrim",
        "if(flag, struct(small, text), null) desc",
        "struct(struct(real), day) nulls last",
        "id % 7, length(text)"
      })
  void computedKeysCollationsAndStructsSortAsInSpark(String order) {
    rows(6_000);
    sameRows("select * from t sort by " + order, SORT);
  }

  @Test
  void keysThatArePrefixesOfEachOtherNeedNoDeepStack() {
    sameRows(
        "select length(s) from (select repeat('a', int(id * 7919 % 4000) * 7) s from range(0, 4000, 1, 1) sort by s)",
        SORT);
  }

  @Test
  void aMergeJoinGetsItsOrder() {
    rows(6_000);
    assertThat(
            sameRows(
                    "select a.id, b.id from t a full join t b on a.text = b.text and a.tiny = b.tiny",
                    SORT)
                .shape())
        .startsWith("SortMergeJoin(FaroSort(");
  }

  @Test
  void aSortThatIsBeingReadGivesItsMemoryToTheNext() {
    String rows =
        "(select /*+ coalesce(1) */ id * 7919 % 900000 k, repeat('x', 300) || id s from range(900000))";
    spark.conf().set("spark.sql.shuffle.partitions", 1);
    Result result =
        sameRows(
            "select sum(hash(a.s, b.s)) from %1$s a join %1$s b using (k)".formatted(rows), SORT);
    assertThat(metric(result, SORT, "spillSize")).isPositive();
  }

  @Test
  void leavesToSparkWhatItCannotDoAlike() {
    rows(6_000);
    doesNotFire("select id from t sort by array(tiny)", "only Spark can compare");
    doesNotFire("select id from t sort by id, 1 div (id - 5)", "could fail");
    spark.udf().register("half", (UDF1<Long, Long>) id -> id / 2, DataTypes.LongType);
    doesNotFire("select id from t sort by half(id)", "count its calls");
    doesNotFire(
        "select id from (select * from t sort by tiny) tablesample (10 percent) repeatable (1)",
        "could then pick other rows");
  }

  @Test
  void aSharedPartStaysSharedIfOnlyOneOfItsUsesIsSampled() {
    String sql =
        """
            with joined as (
              select id % 7 k from range(100) join (select max(id) id from range(90) group by id % 50) using (id) distribute by k)
            select k from joined where rand(7) < 0.7 union all select k + 1 from joined
            """;
    assertThat(checked(sql).operators(ReusedExchangeExec.class))
        .hasSameSizeAs(withoutRules(sql).operators(ReusedExchangeExec.class))
        .isNotEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      FaroSort      | select * from exploded sort by n desc
      FaroTopK      | select * from (select *, rank() over (partition by n % 9 order by n) r from exploded) where r = 1
      FaroAggregate | select n % 9, first(list) from exploded group by 1
      """)
  void rowsThatAreMadeOfOneGoStraightIntoAccountedMemory(String operator, String sql) {
    spark.conf().set("spark.faro.sql.topK", "auto");
    spark.conf().set("spark.faro.sql.aggregates", "auto");
    view("exploded", "select array(id) list, explode(sequence(1, 5000)) n from range(0, 1, 1, 1)");
    Result result = sameRows(sql, operator);
    assertThat(result.operators(WholeStageCodegenExec.class))
        .anyMatch(
            stage ->
                stage
                    .toString()
                    .matches("(?s)(.*\\s)?\\*\\(1\\) " + operator + " .*\\*\\(1\\) Generate.*"));
  }
}
