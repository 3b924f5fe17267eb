package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("cluster")
@Tag("slow")
class StreamingIT {
  private static List<long[]> memoryOf(Command run) {
    return run.output()
        .lines()
        .filter(line -> line.startsWith(StreamingScenario.TAG))
        .map(line -> Stream.of(line.split(" ", -1)).skip(1).mapToLong(Long::parseLong).toArray())
        .toList();
  }

  @Test
  void hundredsOfMicroBatchesNeedNoMoreMemoryThanTheFirstFifty() throws Exception {
    List<String> job = List.of("streaming");
    Command stock = Submit.stock("stock-streaming", SparkHome.NEWEST).run(job);
    Command run =
        Submit.remote("streaming")
            .with("spark.faro.mode=required spark.faro.read.minOutputSize=1k")
            .run(job);
    StockComparison faro = new StockComparison(Submit.results(run));
    assertThat(faro.results().get("streaming").answer())
        .isEqualTo(Submit.results(stock).get("streaming").answer());
    assertThat(faro.total("read.blocks")).isGreaterThan(150);

    List<long[]> own = memoryOf(run);
    List<long[]> sparks = memoryOf(stock);
    for (int kind = 0; kind < 2; kind++) {
      assertThat(own.get(1)[kind] - own.get(0)[kind])
          .as("growth of " + (kind == 0 ? "the heap" : "buffers"))
          .isLessThan(Math.max(0, sparks.get(1)[kind] - sparks.get(0)[kind]) + (2 << 20));
    }
    assertThat(own.get(1)[2]).as("open outputs").isLessThan(20);
  }
}
