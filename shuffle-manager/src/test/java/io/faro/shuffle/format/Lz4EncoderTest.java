package io.faro.shuffle.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.SplittableRandom;
import net.jpountz.lz4.LZ4Factory;
import org.junit.jupiter.api.Test;

class Lz4EncoderTest {
  private static final int FRAME_BYTES = 32 << 10;
  private static final int ROW_BYTES = 44;

  private final SplittableRandom random = new SplittableRandom(1);
  private final Lz4Encoder encoder = new Lz4Encoder();

  @Test
  void everyDecompressorReadsAStridedBlock() {
    StridedLz4 strided = new StridedLz4();
    for (int i = 0; i < 3000; i++) {
      int from = random.nextInt(9);
      int length = i % 50 == 0 ? 64 << 10 : 1 + random.nextInt(1 << random.nextInt(13));
      int stride = 1 + random.nextInt(1 << random.nextInt(9));
      int changeEvery = 1 + random.nextInt(1 << random.nextInt(11));
      byte[] source = new byte[from + length];
      for (int at = 0; at < source.length; at++) {
        // Every fifth byte changing gives the most matches that a block can have.
        boolean changes = i % 7 == 0 ? at % 5 == 0 : random.nextInt(changeEvery) == 0;
        source[at] = at < stride || changes ? (byte) random.nextInt() : source[at - stride];
      }
      int room = Lz4Frames.COMPRESSOR.maxCompressedLength(length);
      byte[] target = new byte[3 + room + 32];
      int guess = i % 10 == 1 ? random.nextInt() >> random.nextInt(32) : stride;
      int size = strided.compress(source, from, length, guess, target, 3);
      assertThat(Arrays.copyOf(target, 3)).containsOnly(0);
      assertThat(Arrays.copyOfRange(target, 3 + room, target.length)).containsOnly(0);
      byte[] original = Arrays.copyOfRange(source, from, source.length);
      for (LZ4Factory lz4 :
          new LZ4Factory[] {LZ4Factory.nativeInstance(), LZ4Factory.safeInstance()}) {
        assertThat(
                Arrays.mismatch(
                    lz4.safeDecompressor().decompress(target, 3, size, length), original))
            .isEqualTo(-1);
        assertThat(Arrays.mismatch(lz4.fastDecompressor().decompress(target, 3, length), original))
            .isEqualTo(-1);
      }
    }
  }

  @Test
  void aTargetThatIsTooSmallIsRefused() {
    assertThatThrownBy(() -> new StridedLz4().compress(new byte[100], 0, 100, 4, new byte[100], 0))
        .isInstanceOf(IndexOutOfBoundsException.class);
  }

  @Test
  void theMethodFollowsTheData() throws IOException {
    roundTrip(rows());
    assertThat(encoder.method()).isEqualTo(Lz4Encoder.Method.STRIDED);
    assertThat(roundTrip(rows())).isLessThan(FRAME_BYTES / 2);

    assertThat(roundTrip(words()))
        .as("the first frame that strides badly")
        .isLessThan(FRAME_BYTES / 2);
    assertThat(encoder.method()).isEqualTo(Lz4Encoder.Method.SEARCHING);

    byte[] noise = new byte[FRAME_BYTES];
    for (int i = 0; i < 32; i++) {
      random.nextBytes(noise);
      roundTrip(noise);
    }
    assertThat(encoder.method()).isEqualTo(Lz4Encoder.Method.RAW);

    for (int i = 0; i < 32; i++) {
      roundTrip(rows());
    }
    assertThat(encoder.method()).isEqualTo(Lz4Encoder.Method.STRIDED);
  }

  private byte[] rows() {
    ByteBuffer rows = ByteBuffer.allocate(FRAME_BYTES + ROW_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    while (rows.position() < FRAME_BYTES) {
      rows.putInt(Integer.reverseBytes(ROW_BYTES - 4)).putLong(0).putLong(7).putLong(2450815);
      rows.putLong(random.nextInt(60_000)).putLong(random.nextInt(60_000));
    }
    return Arrays.copyOf(rows.array(), FRAME_BYTES);
  }

  private byte[] words() {
    String[] words = {"lighthouse ", "harbour ", "anchorage ", "breakwater "};
    StringBuilder text = new StringBuilder();
    while (text.length() < FRAME_BYTES) {
      text.append(words[random.nextInt(words.length)]);
    }
    return text.substring(0, FRAME_BYTES).getBytes(StandardCharsets.US_ASCII);
  }

  private int roundTrip(byte[] original) throws IOException {
    byte[] frame = new byte[Lz4Frames.maxFrameBytes(original.length)];
    int size = encoder.encode(original, 0, original.length, ROW_BYTES, frame, 0);
    assertThat(Lz4Frames.frameBytes(frame, 0)).isEqualTo(size);
    byte[] decoded = new byte[original.length];
    Lz4Frames.decode(frame, 0, decoded, 0);
    assertThat(decoded).isEqualTo(original);
    return size;
  }
}
