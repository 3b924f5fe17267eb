package io.faro.sql.exchange;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.RuleTest;
import io.faro.sql.conf.RuleSetting;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SharedShufflesTest extends RuleTest {
  SharedShufflesTest() {
    super(RuleSetting.SHARED_SHUFFLES);
  }

  @BeforeEach
  void tables() {

    view(
        "sales",
        "select if(id % 1100 = 0, null, id % 1000) as item, string(id % 7) as day, id % 2 as shop from range(400000)");
  }

  private void savesExchanges(int count, String sql) {
    assertThat(fires(sql, "").operators(ShuffleExchangeExec.class))
        .hasSize(withoutRules(sql).operators(ShuffleExchangeExec.class).size() - count);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void distinctRowsAreShuffledOnceForASetOperation(boolean adaptive) {
    spark.conf().set("spark.sql.adaptive.enabled", adaptive);
    savesExchanges(
        2,
        "select distinct item, day from sales where day < '4' except select distinct item, day from sales where shop = 1");
  }

  @Test
  void anAggregateKeepsTheShuffleOfItsSetOperation() {
    savesExchanges(
        1,
        "select count(*) from (select item, day from sales intersect select id, string(id) from range(99))");
  }

  @Test
  void aWindowGetsItsRowsInTheSameOrder() {
    String sql =
        "select item, day, sum(count(*)) over (partition by item order by day) from sales group by item, day";
    savesExchanges(1, sql);
    spark.conf().set("spark.sql.adaptive.coalescePartitions.enabled", false);
    assertThat(run(sql).rows()).isEqualTo(withoutRules(sql).rows());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      select rank() over (partition by shop order by item) from sales group by shop, item                  | spread the rows evenly
      select sum(count(*)) over (partition by item) from sales group by item, day                          | groups that tie
      select * from (select distinct item from sales) a left semi join sales b on a.item <=> b.item        | may have a hot key
      select count(*) over (partition by day order by coalesce(item, 0)) from sales group by item, day     | groups that tie
          select count(*) from (select shop from sales intersect select id from range(9))                      | the join may have a hot key
          select item from sales intersect select id from range(9)                                             | the order of its groups would show
      """)
  void itDeclinesWithItsReason(String sql, String reason) {
    doesNotFire(sql, reason);
  }
}
