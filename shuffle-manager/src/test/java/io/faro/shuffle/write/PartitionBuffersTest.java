package io.faro.shuffle.write;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.format.FrameStream;
import io.faro.spark.conf.Settings;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.unsafe.Platform;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PartitionBuffersTest {
  private final SparkConf conf = new SparkConf(false);
  private final Map<Integer, ByteArrayOutputStream> stored = new HashMap<>();
  private PartitionBuffers buffers;
  private int spills;

  private void drainAll(int partitions) throws IOException {
    for (int partition = 0; partition < partitions; partition++) {
      buffers.drain(
          partition, stored.computeIfAbsent(partition, key -> new ByteArrayOutputStream()));
    }
    buffers.clear();
    spills++;
  }

  @ParameterizedTest
  @CsvSource({"1,lz4", "200,lz4", "100000,lz4", "7,zstd", "7,snappy", "7,lzf"})
  void theCodecReadsEveryPartitionBackAcrossSpills(int partitions, String codecName)
      throws IOException {
    conf.set("spark.io.compression.codec", codecName);
    CompressionCodec codec = org.apache.spark.io.CompressionCodec$.MODULE$.createCodec(conf);
    PagePool pages = new PagePool(1 << 20);
    buffers =
        new PartitionBuffers(
            partitions,
            new Arena(pages, Arena.Funding.LEAST, () -> 0),
            new FrameEncoder(
                Settings.of(conf).spark(), partitions, 2, codec::compressedOutputStream),
            () -> drainAll(partitions));
    SplittableRandom random = new SplittableRandom(partitions);
    Map<Integer, ByteArrayOutputStream> expected = new HashMap<>();
    for (int i = 0; i < 9000; i++) {
      int partition = random.nextInt(partitions);
      byte[] record = new byte[random.nextInt(1 << random.nextInt(i % 100 == 0 ? 20 : 14))];
      if (random.nextBoolean()) {
        random.nextBytes(record);
      }
      DataOutputStream out =
          new DataOutputStream(
              expected.computeIfAbsent(partition, key -> new ByteArrayOutputStream()));
      out.writeInt(record.length);
      out.write(record);
      buffers.appendSized(partition, record, Platform.BYTE_ARRAY_OFFSET, record.length);
    }
    assertThat(spills).isPositive();
    drainAll(partitions);
    assertThat(pages.reservedPages()).isZero();
    stored.values().removeIf(bytes -> bytes.size() == 0);
    assertThat(stored.keySet()).isEqualTo(expected.keySet());
    for (int partition : expected.keySet()) {
      InputStream block = new ByteArrayInputStream(stored.get(partition).toByteArray());
      InputStream decoded =
          codecName.equals("lz4")
              ? new FrameStream().open(block, () -> false)
              : codec.compressedInputStream(block);
      assertThat(decoded.readAllBytes()).isEqualTo(expected.get(partition).toByteArray());
    }
  }

  @ParameterizedTest
  @CsvSource({"1", "7", "200"})
  void spillsThatDependOnOtherTasksChangeNoByte(int partitions) throws IOException {
    Map<Integer, String> roomy = writtenWithAllowance(1 << 30, partitions);
    assertThat(spills).isZero();
    assertThat(writtenWithAllowance(0, partitions).equals(roomy)).isTrue();
    assertThat(spills).isGreaterThan(1);
  }

  private Map<Integer, String> writtenWithAllowance(int bytes, int partitions) throws IOException {
    List<ByteArrayOutputStream> files =
        Stream.generate(ByteArrayOutputStream::new).limit(partitions).toList();
    buffers =
        new PartitionBuffers(
            partitions,
            new Arena(new PagePool(bytes), Arena.Funding.BYPASS, () -> 0),
            new FrameEncoder(Settings.of(conf).spark(), partitions, 50, out -> out),
            () -> {
              for (int partition = 0; partition < partitions; partition++) {
                buffers.drainFrames(partition, files.get(partition));
              }
              buffers.clearFrames();
              spills++;
            });
    SplittableRandom random = new SplittableRandom(partitions);
    byte[] record = new byte[400];
    for (int i = 0; i < 60_000; i++) {
      for (int changes = i % 9000 / 20; changes > 0; changes--) {
        record[random.nextInt(record.length)] = (byte) random.nextInt();
      }
      int partition = random.nextInt(random.nextInt(partitions) + 1);
      buffers.appendSized(partition, record, Platform.BYTE_ARRAY_OFFSET, record.length);
    }
    Map<Integer, String> written = new HashMap<>();
    for (int partition = 0; partition < partitions; partition++) {
      buffers.drain(partition, files.get(partition));
      written.put(partition, files.get(partition).toString(StandardCharsets.ISO_8859_1));
    }
    return written;
  }
}
