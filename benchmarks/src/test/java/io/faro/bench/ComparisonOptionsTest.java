package io.faro.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ComparisonOptionsTest {
  @Test
  void theBaselineSetUpsRunOnlyWithTheirJar() {
    ComparisonOptions options = new ComparisonOptions();
    assertThat(options.chosenSetUps())
        .hasToString("[stock-tcp, stock-local, faro, faro-spark-writer, faro-remote]");
    options.baselineJar = Path.of("faro.jar");
    assertThat(options.chosenSetUps())
        .hasToString(
            "[stock-tcp, stock-local, faro, faro-spark-writer, faro-remote, baseline, baseline-remote]");
  }
}
