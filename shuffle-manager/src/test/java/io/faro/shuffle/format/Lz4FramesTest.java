package io.faro.shuffle.format;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.spark.SparkConf;
import org.apache.spark.io.LZ4CompressionCodec;
import org.junit.jupiter.api.Test;

class Lz4FramesTest {
  private final LZ4CompressionCodec spark = new LZ4CompressionCodec(new SparkConf(false));
  private final Lz4Encoder encoder = new Lz4Encoder();
  private final SplittableRandom random = new SplittableRandom(1);

  private byte[] sample() {
    byte[] bytes = new byte[1 + random.nextInt(1 << random.nextInt(17))];
    int symbols = 1 << random.nextInt(9);
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) random.nextInt(symbols);
    }
    return bytes;
  }

  private static byte[] decode(byte[] frames) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    for (int at = 0; at < frames.length; ) {
      int size = Lz4Frames.frameBytes(frames, at);
      if (size > frames.length - at) {
        throw new EOFException();
      }
      byte[] original = new byte[Lz4Frames.originalBytes(frames, at)];
      if (original.length > 0) {
        Lz4Frames.decode(frames, at, original, 0);
      }
      out.write(original);
      at += size;
    }
    return out.toByteArray();
  }

  private byte[] encode(byte[] original) {
    byte[] frame = new byte[Lz4Frames.maxFrameBytes(original.length)];
    return Arrays.copyOf(
        frame,
        original.length == 0
            ? Lz4Frames.encodeEnd(frame, 0)
            : encoder.encode(original, 0, original.length, random.nextInt(200), frame, 0));
  }

  @Test
  void sparkReadsOursAndWeReadSparks() throws IOException {
    for (int i = 0; i < 300; i++) {
      byte[] original = sample();
      InputStream ours =
          new SequenceInputStream(
              new ByteArrayInputStream(encode(original)),
              new ByteArrayInputStream(encode(new byte[0])));
      assertThat(spark.compressedInputStream(ours).readAllBytes()).isEqualTo(original);
      ByteArrayOutputStream sparks = new ByteArrayOutputStream();
      try (OutputStream out = spark.compressedOutputStream(sparks)) {
        out.write(original);
      }
      assertThat(decode(sparks.toByteArray())).isEqualTo(original);
    }
  }

  @Test
  void aFlippedBitNeverGivesOtherBytes() {
    int refused = 0;
    for (int i = 0; i < 2000; i++) {
      byte[] original = sample();
      byte[] frame = encode(original);
      frame[random.nextInt(frame.length)] ^= (byte) (1 << random.nextInt(8));
      try {
        assertThat(decode(frame)).isEqualTo(original);
      } catch (IOException e) {
        refused++;
      }
    }
    assertThat(refused).isGreaterThan(1800);
  }
}
