package io.faro.shuffle.combine;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.LocalSpark;
import java.util.SplittableRandom;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

class CombinedBytesTest {
  private static long shuffledBytes(String mode) throws Exception {
    try (JavaSparkContext spark =
        LocalSpark.start(
            "spark.faro.mode=" + mode,
            "spark.serializer=org.apache.spark.serializer.KryoSerializer")) {
      var shares =
          LocalSpark.records(
              spark,
              200_000,
              n -> {
                SplittableRandom random = new SplittableRandom(n);
                return new Tuple2<>(random.nextLong(250_000), (1L << 30) / random.nextInt(5, 15));
              });
      assertThat(shares.reduceByKey(Long::sum, 16).count()).isGreaterThan(100_000);
      spark.sc().listenerBus().waitUntilEmpty(10_000);
      return spark.sc().statusStore().lastStageAttempt(0).shuffleWriteBytes();
    }
  }

  /** Spark writes combined records in the order of their keys' hash codes. */
  @Test
  void integerKeysTakeNoMoreBytesThanOnStockSpark() throws Exception {
    assertThat(shuffledBytes("auto")).isPositive().isLessThan(shuffledBytes("off"));
  }
}
