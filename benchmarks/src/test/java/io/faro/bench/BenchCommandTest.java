package io.faro.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BenchCommandTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "demo other|choose tpcds",
        "demo moe --backend tpu|choose cpu or cuda",
        "bench shuffle --setups baseline|name it with --baseline-jar",
        "bench shuffle --baseline-jar /proc/absent|give --baseline-jar a faro.jar",
        "bench shuffle --workloads sort|choose from [repartition",
        "bench shuffle --setups stock|choose from [stock-tcp",
        "bench shuffle --runs 0|--runs 1 or more",
        "bench shuffle --scale NaN|--scale must be above 0",
        "bench shuffle --json /|give --json a file",
        "bench shuffle --spark-home /proc|has no bin/spark-submit",
        "bench tpcds --queries q14|with a and b for q14",
        "bench tpcds --master yarn|--master needs --data",
        "bench transport --transports tcp|must be shm, verbs or both"
      })
  void aWrongCommandLineIsRefusedWithItsFix(String line, String fix) {
    StringWriter errors = new StringWriter();
    assertThat(
            BenchCommand.commandLine().setErr(new PrintWriter(errors)).execute(line.split(" ", -1)))
        .isEqualTo(2);
    assertThat(errors.toString()).contains(fix);
  }
}
