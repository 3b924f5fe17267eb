package io.faro.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Commands;
import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SoakCommandTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--jobs 0|1 or more",
        "--sql --against-stock|choose one",
        "--spark-home /proc|add --sql",
        "--job 3|add --against-stock",
        "--against-stock --job 3 --jobs 2|leave out --seed and --jobs",
        "--against-stock --seed -1|must be from 0",
        "--against-stock --jar /proc/absent|give --jar a faro.jar",
      })
  void aWrongCommandLineIsRefusedWithItsFix(String line, String fix) {
    StringWriter errors = new StringWriter();
    assertThat(
            Commands.of(new SoakCommand())
                .setErr(new PrintWriter(errors))
                .execute(line.split(" ", -1)))
        .isEqualTo(2);
    assertThat(errors.toString()).contains(fix);
  }
}
