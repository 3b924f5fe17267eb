package io.faro.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.bench.cluster.SetUp;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ContestOptionsTest {
  @Test
  void theBaselineSetUpsRunOnlyWithTheirJar() {
    ComparisonOptions options = new ComparisonOptions();
    assertThat(options.chosenSetUps())
        .hasToString("[stock-tcp, stock-local, faro, faro-spark-writer, faro-remote]");
    options.baselineJar = Path.of("faro.jar");
    assertThat(options.chosenSetUps()).containsExactly(SetUp.values());
  }
}
