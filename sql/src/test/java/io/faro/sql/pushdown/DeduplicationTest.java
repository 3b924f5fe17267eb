package io.faro.sql.pushdown;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.RuleTest;
import io.faro.sql.conf.RuleSetting;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeduplicationTest extends RuleTest {
  DeduplicationTest() {
    super(RuleSetting.DEDUPLICATION);
  }

  @BeforeEach
  void tables() {

    view(
        "sales",
        "select if(id % 1001 = 0, null, id % 1000) as k, id as ticket, id % 3 as n from range(400000)");
    view("people", "select if(id = 0, null, id + 500) as k from range(1000)");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "select * from people where k in (select k from sales)",
        "select * from people p where not exists (select 1 from sales s where s.k = p.k and n > p.k % 3)",
        "select * from people p where k = 7 or exists (select 1 from sales s where s.k = p.k)",
        "select k from people intersect select k from sales",
        "select k from people except select k from sales"
      })
  void onlyDistinctPartnersAreShuffled(String sql) {
    assertThat(fires(sql, "Exchange(HashAggregate(Range))").shuffled()).isLessThan(10_000);
  }

  @Test
  void uniqueKeysStay() {
    doesNotFire(
        "select * from people where k in (select ticket from sales)", "nothing shows that enough");
  }

  @Test
  void intersectAllKeepsItsDuplicates() {
    force();
    assertThat(
            checked("select n from sales where ticket < 9 intersect all select n from sales")
                .rows())
        .hasSize(9);
  }

  @Test
  void theJoinBecomesABroadcastOnlyWhereItsOrderIsHidden() {
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", "200k");
    spark.conf().set("spark.sql.adaptive.coalescePartitions.enabled", false);
    String sql =
        "select * from (select pmod(xxhash64(id), 2000) as k from range(100000)) where k in (select k from sales)";
    assertThat(fires(sql, "SortMergeJoin").rows()).isEqualTo(withoutRules(sql).rows());
    fires("select count(*) from (" + sql + ")", "BroadcastHashJoin");
  }

  @Test
  void aSubqueryWithinASubqueryLosesItsDuplicatesToo() {
    force();
    view("more", "select id as k from range(500000)");
    String sql =
        "select * from people where k in (select k + 500 from more where k in (select k from sales))";
    fires(sql, "Aggregate(Range))), Sort(Exchange(HashAggregate(Range))))");
  }

  @Test
  void aRandomWithIsStillRunOnce() {
    force();
    doesNotFire(
        """
        with picked as (select id % 50 k from range(500) except select id from range(50) where rand(1) < 0.5)
        select k from picked union all select k + 100 from picked
        """,
        "must run only once");
  }
}
