package io.faro.shuffle.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.io.LZ4CompressionCodec;
import org.junit.jupiter.api.Test;

class FramesTest {
  private final LZ4CompressionCodec spark = new LZ4CompressionCodec(new SparkConf(false));
  private final SplittableRandom random = new SplittableRandom(1);
  private final FrameStream frames = new FrameStream();

  /** The values of one field, by row. */
  private LongUnaryOperator anyField() {
    long base = random.nextLong() >> random.nextInt(64);
    int bits = random.nextInt(64);
    int shift = random.nextBoolean() ? 0 : random.nextInt(64);
    int run = 1 + random.nextInt(1 << random.nextInt(7));
    int nullEvery = 1 + random.nextInt(1 << random.nextInt(12));
    long[] edges = {
      0, 1, -1, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 31, Long.MIN_VALUE, Long.MAX_VALUE
    };
    boolean hasEdges = random.nextInt(5) == 0;
    return row -> {
      SplittableRandom value = new SplittableRandom(base + row / run);
      return value.nextInt(nullEvery) == 0
          ? 0
          : hasEdges
              ? edges[value.nextInt(1 + bits % 8)]
              : (base + (value.nextLong() >> 1 >> bits)) << shift;
    };
  }

  private byte[] rows(int count, List<LongUnaryOperator> fields, int longestText) {
    ByteBuffer rows =
        ByteBuffer.allocate(count * (4 + 8 * fields.size() + longestText))
            .order(ByteOrder.LITTLE_ENDIAN);
    for (int row = 0; row < count; row++) {
      int text = random.nextInt(longestText + 1);
      rows.putInt(Integer.reverseBytes(8 * fields.size() + text));
      for (LongUnaryOperator field : fields) {
        rows.putLong(field.applyAsLong(row));
      }
      random.ints(text, 'a', 'e').forEach(letter -> rows.put((byte) letter));
    }
    return Arrays.copyOf(rows.array(), rows.position());
  }

  private static byte[] frame(FrameCompressor compressor, byte[] original, int head) {
    byte[] frame = new byte[Frames.maxFrameBytes(original.length)];
    return Arrays.copyOf(frame, compressor.compress(original, 0, original.length, head, frame, 0));
  }

  private byte[] decode(byte[] stored) throws IOException {
    return frames.open(new ByteArrayInputStream(stored), () -> false).readAllBytes();
  }

  private byte[] sparks(byte[] original) throws IOException {
    ByteArrayOutputStream stored = new ByteArrayOutputStream();
    try (OutputStream out = spark.compressedOutputStream(stored)) {
      out.write(original);
    }
    return stored.toByteArray();
  }

  @Test
  void anyStretchOfAnyRowsComesBackAndIsSmallerThanSparks() throws IOException {
    Map<Byte, Integer> kinds = new HashMap<>();
    for (int i = 0; i < 4000; i++) {
      List<LongUnaryOperator> fields =
          Stream.generate(this::anyField)
              .limit(1 + random.nextInt(1 << random.nextInt(7)))
              .toList();
      byte[] rows =
          rows(
              2 + random.nextInt(1 << random.nextInt(12)),
              fields,
              random.nextBoolean() ? 0 : random.nextInt(60));
      int first = 4 + ByteBuffer.wrap(rows).getInt();
      int from = random.nextInt(first);
      byte[] original =
          Arrays.copyOfRange(
              rows, from, Math.min(from + Frames.MAX_BYTES, rows.length - random.nextInt(12)));
      int head = i % 20 == 0 ? random.nextInt(100) : first - from;
      byte[] frame = frame(new FrameCompressor(fields.size()), original, head);
      kinds.merge(frame[0], 1, Integer::sum);
      assertThat(Arrays.mismatch(decode(frame), original)).as("case %d", i).isEqualTo(-1);
      byte[] sparks = sparks(original);
      assertThat(Arrays.mismatch(decode(sparks), original)).isEqualTo(-1);
      assertThat(frame.length).isLessThan(sparks.length + original.length / 100);
    }
    assertThat(kinds).containsOnlyKeys(Frames.RAW, Frames.LZ4, Frames.COLUMNS);
    assertThat(kinds.get(Frames.COLUMNS)).isGreaterThan(1000);
  }

  @Test
  void aHotPartitionIsNotJudgedByItsNeighbours() throws IOException {
    FrameCompressor compressor = new FrameCompressor(2);
    frame(
        compressor,
        rows(1500, List.of(row -> random.nextInt(1 << 20), row -> random.nextInt(1 << 20)), 0),
        0);
    byte[] hot = rows(1500, List.of(row -> 7, row -> 9), 0);
    frame(compressor, hot, 0);
    assertThat(compressor.sparksBytes()).isLessThanOrEqualTo(sparks(hot).length);
  }

  @Test
  void aColumnTakesTheBitsOfItsRangeDespiteNullsAndLessForRuns() {
    LongUnaryOperator day = row -> row % 20 == 0 ? 0 : 2_450_000 + random.nextInt(255);
    byte[] days = frame(new FrameCompressor(1), rows(2000, List.of(day), 0), 0);
    assertThat(days.length).isBetween(2000, 2040);
    byte[] tickets =
        frame(
            new FrameCompressor(1),
            rows(2000, List.of(row -> new SplittableRandom(row / 10).nextInt(1 << 24)), 0),
            0);
    assertThat(tickets.length).isBetween(850, 890);
  }

  @Test
  void theKindFollowsTheRowsAndSparksSizeIsKnown() throws IOException {
    FrameCompressor compressor = new FrameCompressor(2);
    LongUnaryOperator small = row -> random.nextInt(1000);
    LongUnaryOperator cycling = row -> new SplittableRandom(row % 7).nextLong();
    for (int i = 0; i < 40; i++) {
      byte[] rows = rows(1500, List.of(small, small), 0);
      assertThat(frame(compressor, rows, 0)[0]).isEqualTo(Frames.COLUMNS);
      assertThat(compressor.sparksBytes() / (double) sparks(rows).length).isBetween(0.97, 1.03);
    }
    assertThat(frame(compressor, rows(1500, List.of(cycling, cycling), 0), 0)[0])
        .isEqualTo(Frames.LZ4);
    assertThat(
            Stream.generate(() -> frame(compressor, rows(1500, List.of(small, small), 0), 0)[0])
                .limit(33)
                .toList())
        .endsWith(Frames.COLUMNS);
  }

  @Test
  void aFlippedBitOrACutNeverGivesOtherBytes() throws IOException {
    for (int i = 0; i < 2000; i++) {
      byte[] original = rows(1 + random.nextInt(200), List.of(anyField(), anyField()), 9);
      byte[] stored = i % 4 == 0 ? sparks(original) : frame(new FrameCompressor(2), original, 0);
      // Spark checks neither its size class nor its empty last frame.
      int at =
          i % 4 == 0 ? random.nextInt(9, stored.length - 21) : random.nextInt(1, stored.length);
      assertThatThrownBy(() -> decode(Arrays.copyOf(stored, at))).isInstanceOf(EOFException.class);
      stored[at] ^= (byte) (1 << random.nextInt(8));
      Throwable refusal = catchThrowable(() -> assertThat(decode(stored)).isEqualTo(original));
      // Spark's hash covers the original, which two LZ4 blocks can share.
      if (refusal != null || i % 4 != 0) {
        assertThat(refusal).isInstanceOf(IOException.class);
      }
    }
  }
}
