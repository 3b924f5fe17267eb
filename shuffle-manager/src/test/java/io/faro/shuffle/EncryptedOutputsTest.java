package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Tuple2;

/** Outputs of Spark's own writers are verified too, even where a merge has encoded them anew. */
class EncryptedOutputsTest {
  @ParameterizedTest
  @CsvSource({
    "spark.io.encryption.enabled=true,3",
    "spark.io.encryption.enabled=true,201",
    "spark.shuffle.unsafe.fastMergeEnabled=false,201"
  })
  void wholeBlocksPassAndAFlippedByteIsNoticed(String setting, int partitions) throws IOException {
    try (JavaSparkContext spark =
        LocalSpark.start(
            setting,
            "spark.io.compression.codec=zstd",
            "spark.faro.writer.enabled=false",
            "spark.shuffle.spill.numElementsForceSpillThreshold=3000",
            "spark.stage.maxConsecutiveAttempts=1")) {
      var values =
          LocalSpark.records(spark, 10_000, n -> new Tuple2<>(n, n))
              .partitionBy(new HashPartitioner(partitions))
              .values();
      assertThat(
              LocalSpark.growthOf(
                  "mapped.blocks",
                  () -> assertThat(values.reduce(Long::sum)).isEqualTo(49_995_000)))
          .isEqualTo(partitions);

      Path data;
      try (Stream<Path> files =
          Files.walk(spark.env().blockManager().diskBlockManager().localDirs()[0].toPath())) {
        data = files.filter(file -> file.toString().endsWith(".data")).findFirst().orElseThrow();
      }
      byte[] bytes = Files.readAllBytes(data);
      bytes[bytes.length / 2] ^= 1;
      Files.write(data, bytes);
      assertThatThrownBy(values::count).hasMessageContainingAll("wrong checksum", "DISK_ISSUE");
    }
  }
}
