package io.faro.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A change in a running session takes effect or gives an error. */
class SessionSettingsTest extends LocalSession {
  private static final String SMALL_JOIN =
      "select * from range(100) a join range(9) b on a.id = b.id";

  @Test
  void allRulesCanBeForcedOrSwitchedOffAtOnce() {
    assertThat(explain(SMALL_JOIN)).doesNotContain("faro");
    spark.sql("set spark.faro.sql.enabled = always");
    assertThat(explain(SMALL_JOIN)).contains("FaroJoinFilter");
    spark.sql("set spark.faro.sql.joinFilters = off");
    assertThat(explain(SMALL_JOIN)).doesNotContain("faro");
    forceFilters();
    for (String off : List.of("off", "FALSE")) {
      spark.sql("set spark.faro.sql.enabled = " + off);
      assertThat(explain(SMALL_JOIN)).doesNotContain("faro");
    }
    spark.sql("set spark.faro.sql.enabled = true");
    assertThat(explain(SMALL_JOIN)).contains("FaroJoinFilter");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          spark.faro.mode            | off   | spark.faro.mode cannot change in a running application
          spark.faro.sql.joinFilter  | off   | Did you mean spark.faro.sql.joinFilters?
          spark.Faro.sql.enabled     | false | Did you mean spark.faro.sql.enabled?
          spark.faro.sql.enabled     | no    | spark.faro.sql.enabled is 'no', but it must be auto, off or always
          """)
  void aSetThatWouldBeIgnoredFailsAndChangesNothing(String key, String value, String message) {
    assertThatThrownBy(() -> spark.sql("set " + key + " = " + value)).hasMessageContaining(message);
    assertThat(spark.conf().getOption(key).isEmpty()).isTrue();
    assertThat(run(SMALL_JOIN).rows()).hasSize(9);
  }

  @Test
  void soDoesTheSameThroughTheApi() {
    assertThatThrownBy(() -> spark.conf().set("spark.faro.mode", "off"))
        .hasMessageContaining("spark.faro.mode");
    spark.conf().set("spark.faro.sql.rollup", "off");
    assertThatThrownBy(() -> run("select 1"))
        .hasMessageContaining(
            "Did you mean spark.faro.sql.rollups? To go on, run: RESET spark.faro.sql.rollup");
    run("reset spark.faro.sql.rollup");
    assertThat(run("select 1").rows()).hasSize(1);
    spark.conf().set("spark.faro.sql.rollups", "never");
    assertThatThrownBy(() -> run(SMALL_JOIN)).hasMessageContaining("must be auto, off or always");
    run("reset spark.faro.sql.rollups");
    assertThat(run(SMALL_JOIN).rows()).hasSize(9);
  }

  @Test
  void theSettingForHashJoinsIsAccepted() {
    run("set spark.faro.sql.hashJoins = off");
    assertThat(run("select count(*) from range(3) join range(2) using (id)").rows())
        .hasToString("[[2]]");
  }
}
