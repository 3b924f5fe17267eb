package io.faro.shuffle.combine;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.LocalSpark;
import java.util.SplittableRandom;
import java.util.UUID;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.status.api.v1.StageData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

class CombinedBytesTest {
  private static long shuffledBytes(String mode, boolean areStrings) throws Exception {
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
                long key = random.nextLong(250_000);
                return new Tuple2<Object, Long>(
                    areStrings ? "user-" + key : key, (1L << 30) / random.nextInt(5, 15));
              });
      assertThat(shares.reduceByKey(Long::sum, 16).count()).isGreaterThan(100_000);
      spark.sc().listenerBus().waitUntilEmpty(10_000);
      return spark.sc().statusStore().lastStageAttempt(0).shuffleWriteBytes();
    }
  }

  /** Spark writes combined records in the order of their keys' hash codes. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void keysTakeNoMoreBytesThanOnStockSpark(boolean areStrings) throws Exception {
    assertThat(shuffledBytes("auto", areStrings))
        .isPositive()
        .isLessThan(shuffledBytes("off", areStrings));
  }

  private static StageData mapStage(String... settings) throws Exception {
    try (JavaSparkContext spark = LocalSpark.start(settings)) {
      var texts =
          LocalSpark.records(
              spark,
              60_000,
              n ->
                  new Tuple2<>(
                      "key " + n % 20_000,
                      new UUID(n * 0x9E3779B97F4A7C15L, n).toString().repeat(8)));
      assertThat(texts.reduceByKey((a, b) -> a, 16).count()).isEqualTo(20_000);
      spark.sc().listenerBus().waitUntilEmpty(10_000);
      return spark.sc().statusStore().lastStageAttempt(0);
    }
  }

  @Test
  void aTableThatFitsIsWrittenOnceAndOneThatOverflowsHasEachKeyOnce() throws Exception {
    String kryo = "spark.serializer=org.apache.spark.serializer.KryoSerializer";
    StageData fits = mapStage(kryo, "spark.faro.buffers.max=512k", "spark.shuffle.compress=false");
    assertThat(fits.shuffleWriteBytes()).isGreaterThan(5_000_000);
    assertThat(fits.diskBytesSpilled()).isZero();
    StageData overflows =
        mapStage(
            kryo,
            "spark.kryo.registrationRequired=true",
            "spark.shuffle.spill.numElementsForceSpillThreshold=3000");
    assertThat(overflows.diskBytesSpilled()).isPositive();
    assertThat(overflows.shuffleWriteRecords()).isEqualTo(fits.shuffleWriteRecords());
  }
}
