package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Short seeded runs of the soak against stock Spark, which together take each of Faro's paths. */
@Tag("cluster")
class AgainstStockIT {
  private static String soak(int seed, int jobs) throws Exception {
    String output =
        Command.run(
                "against-stock-" + seed,
                Command.tool(
                    "soak",
                    "--against-stock",
                    "--untimed",
                    "--seed",
                    "" + seed,
                    "--jobs",
                    "" + jobs),
                Duration.ofMinutes(15))
            .succeeded()
            .output();
    assertThat(output).contains(jobs + " jobs against stock Spark: no finding.");
    return output;
  }

  @Test
  void mappedFilesReadAndWriteGiveNoFinding() throws Exception {
    assertThat(soak(37, 14))
        .containsPattern("mapped [1-9]\\d* bytes")
        .containsPattern("read [1-9]\\d* bytes")
        .containsPattern("write [1-9]\\d* bytes");
  }

  @Test
  void theFallbackToTcpGivesNoFinding() throws Exception {
    assertThat(soak(80, 2)).containsPattern("tcp [1-9]\\d* bytes");
  }
}
