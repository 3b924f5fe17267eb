package io.faro.sql.window;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.OperatorTest;
import io.faro.sql.conf.RuleSetting;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TopKTest extends OperatorTest {
  private static final String TOP_K = "FaroTopK";
  private static final String QUERY =
      "select * from (select *, %s() over (partition by %s order by %s) place from %s) where place <= %d";

  TopKTest() {
    super(RuleSetting.TOP_K);
  }

  @ParameterizedTest
  @ValueSource(strings = {"row_number", "rank", "dense_rank"})
  void keepsSparksRowsWithTheirTies(String ranking) {
    rows(6_000);
    SplittableRandom random = new SplittableRandom(ranking.length());
    for (int limit : List.of(1, 1, 1, 2, 3, 7, 40, 900)) {
      String sql =
          QUERY.formatted(
              ranking, String.join(", ", someColumns(random, 2)), anyOrder(random, 2), "t", limit);
      assertThat(sameRows(sql, TOP_K).shape()).contains("Sort(FaroTopK(Exchange(FaroTopK(InMemory");
      spilling(sql, TOP_K, 1, true);
    }
  }

  @Test
  void risingRowsTakeNoMoreRoomThanTheBest() {
    Result result =
        sameRows(
            QUERY.formatted("row_number", "id % 10", "id desc", "range(0, 1000000, 1, 2)", 5),
            TOP_K);
    assertThat(result.shuffled()).isEqualTo(2 * 10 * 5);
    assertThat(metric(result, TOP_K, "peakMemory")).isLessThan(2 << 20);
  }

  @Test
  void groupsOfOneRowPassThrough() {
    Result result =
        sameRows(QUERY.formatted("rank", "xxhash64(id)", "id", "range(0, 300000, 1, 2)", 1), TOP_K);
    assertThat(metric(result, TOP_K, "numPassedRows")).isGreaterThan(200_000);
  }
}
