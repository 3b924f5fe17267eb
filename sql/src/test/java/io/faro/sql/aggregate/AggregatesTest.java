package io.faro.sql.aggregate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.sql.OperatorTest;
import io.faro.sql.conf.RuleSetting;
import io.faro.sql.operator.StepExec;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AggregatesTest extends OperatorTest {
  private static final String AGGREGATE = "FaroAggregate";
  private static final String FIXED =
      "count(*), count(text), count(tiny, day) filter (where flag), sum(small), sum(price), sum(wide), avg(price), avg(wide),"
          + " avg(number), min(single), max(real), max(day), first(big), last(price, true), first(tiny) filter (where flag), min_by(id, small)";
  private static final String VARYING =
      "max(text), min(bytes), max(wide), max_by(text, tiny), min_by(list, text), first(text), last(pair)";

  AggregatesTest() {
    super(RuleSetting.AGGREGATES);
  }

  private static String query(SplittableRandom random, String functions) {
    return "select %1$s, %2$s from t group by %1$s"
        .formatted(String.join(", ", someColumns(random, 3)), functions);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anyKeysAndFunctionsGiveSparksRowsInSparksOrder(boolean generatesCode) {
    rows(6_000);
    spark.conf().set("spark.sql.codegen.wholeStage", generatesCode);
    SplittableRandom random = new SplittableRandom(generatesCode ? 1 : 2);
    for (int round = 0; round < 8; round++) {
      assertThat(sameRows(query(random, FIXED + ", sum(real), avg(single)"), AGGREGATE).shape())
          .startsWith("FaroAggregate(Exchange(FaroAggregate(");
      assertThat(sameRows(query(random, VARYING), AGGREGATE).shape()).doesNotContain("Sort");
    }
  }

  @Test
  void nestedKeysAreHashedByTheirBytes() {
    rows(6_000);
    sameRows("select pair, array(tiny), count(*) from t group by 1, 2", AGGREGATE);
  }

  @Test
  void groupsSpillByPartitionAndKeepTheirFirstAndLast() {
    rows(60_000);
    for (String functions : List.of(FIXED.replace("min(single), max(real), ", ""), VARYING)) {
      Result result =
          spilling(
              "select id %% 20000, flag, %s from t group by 1, 2".formatted(functions),
              AGGREGATE,
              100,
              functions.equals(VARYING));
      assertThat(metric(result, AGGREGATE, "spillSize")).isPositive();
    }
  }

  @Test
  void uniqueKeysPassThroughAndRepeatedOnesDoNot() {
    String sql =
        "select xxhash64(id %% %d) k, count(*), sum(id) from range(0, 600000, 1, 2) group by 1";
    assertThat(metric(sameRows(sql.formatted(600_000), AGGREGATE), AGGREGATE, "numPassedRows"))
        .isGreaterThan(500_000);
    assertThat(sameRows(sql.formatted(9_000), AGGREGATE).shuffled()).isEqualTo(2 * 9_000);
  }

  @Test
  void aTableGrowsForManyKeysThatComeAtRandom() {
    assertThat(
            sameRows(
                    "select pmod(xxhash64(id), 100000), count(*) from range(0, 2000000, 1, 2) group by 1",
                    AGGREGATE)
                .shuffled())
        .isLessThanOrEqualTo(200_000);
  }

  @Test
  void keysThatComeInALongCycleAreGroupedFromItsSecondTurn() {
    assertThat(
            sameRows(
                    "select id % 50000, count(*) from range(0, 2000000, 1, 2) group by 1",
                    AGGREGATE)
                .shuffled())
        .isLessThan(2 * 3 * 50_000);
  }

  @Test
  void shuffledRowsDependOnNeitherMemoryNorTheArrivalOfBlocks() {
    String sql =
        "select if(id %% 300000 < 100000, id div 3, xxhash64(id %% 150000)), count(*) from %s group by 1";
    String scanned = sql.formatted("range(0, 600000, 1, 2)");
    Result roomy = sameRows(scanned, AGGREGATE);
    assertThat(metric(roomy, AGGREGATE, "numPassedRows")).isPositive();
    assertThat(spilling(scanned, AGGREGATE, 500, false).shuffled()).isEqualTo(roomy.shuffled());
    String shuffled = sql.formatted("(select * from range(0, 600000, 1, 2) distribute by id)");
    assertThat(metric(sameRows(shuffled, AGGREGATE), AGGREGATE, "numPassedRows")).isZero();
    spark.conf().set("spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch", false);
    assertThat(metric(sameRows(shuffled, AGGREGATE), AGGREGATE, "numPassedRows")).isPositive();
  }

  @Test
  void aFloatingPointSumIsNeverSplit() {
    Result result =
        sameRows(
            "select if(id % 5 = 0, 0, id), sum(1 / (id + 1)) from range(0, 200000, 1, 2) group by 1",
            AGGREGATE);
    assertThat(metric(result, AGGREGATE, "numPassedRows")).isZero();
  }

  @Test
  void aJoinThatCannotPauseSpillsInsteadOfBuffering() {
    Result result =
        spilling(
            "select /*+ broadcast(b) */ a.id + 2 * b.id, count(*) from range(0, 2, 1, 2) a, range(50000) b group by 1",
            AGGREGATE,
            2_000,
            false);
    assertThat(result.operators(StepExec.class).get(1).longMetric("spillSize").value())
        .isPositive();
  }

  @Test
  void distinctCountsAndDropDuplicatesStayExact() {
    sameRows(
        "select id % 3, count(distinct xxhash64(id % 150000)), sum(id) from range(0, 400000, 1, 2) group by 1",
        AGGREGATE);
    rows(6_000);
    spark.table("t").dropDuplicates("tiny", "flag").createOrReplaceTempView("unique");
    assertThat(sameRows("select * from unique", AGGREGATE).shape()).doesNotContain("Sort");
  }

  @Test
  void stepsWithoutAnExchangeBetweenThemBecomeOne() {
    rows(6_000);
    assertThat(
            sameRows(
                    "select tiny, avg(price) + 1 from (select * from t distribute by tiny) group by tiny",
                    AGGREGATE)
                .shape())
        .startsWith("FaroAggregate(Exchange(InMemory");
  }

  @Test
  void aSumThatOverflowsOnlyInAPartRaisesNoError() {
    // After the first flush, key 0 gets both large values in one part.
    sameRows(
        "select if(id in (0, 40000, 40001), 0, id), sum(case id when 0 then -9000000000000000000 when 40000 then 9000000000000000000"
            + " when 40001 then 9000000000000000000 else 1 end) from range(0, 100000, 1, 2) group by 1",
        AGGREGATE);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"9000000000000000000 + id", "cast(repeat('9', 37) || id % 10 as decimal(38,0))"})
  void overflowIsSparksErrorOrSparksValue(String value) {
    String sql = "select id %% 2, sum(%s) from range(0, 12, 1, 2) group by 1".formatted(value);
    assertThatThrownBy(() -> withoutRules(sql)).hasMessageContaining("ARITHMETIC_OVERFLOW");
    assertThatThrownBy(() -> run(sql)).hasMessageContaining("ARITHMETIC_OVERFLOW");
    spark.conf().set("spark.sql.ansi.enabled", false);
    sameRows(sql, AGGREGATE);
  }

  @Test
  void aWideSumWithoutKeysGivesARowEvenForNoInput() {
    rows(6_000);
    sameRows("select sum(wide), avg(price), count(*) from t", AGGREGATE);
    sameRows("select sum(wide), count(*) from t where hash(id) = 1", AGGREGATE);
  }

  @Test
  void leavesToSparkWhatItCannotDoAlike() {
    rows(6_000);
    doesNotFire("select tiny, stddev(small) from t group by tiny", "no `stddev`");
    doesNotFire("select tiny, try_sum(big) from t group by tiny", "no `try_sum`");
    doesNotFire("select id % 2, first(6 div (id - 7)) from t group by 1", "no `first`");
  }
}
