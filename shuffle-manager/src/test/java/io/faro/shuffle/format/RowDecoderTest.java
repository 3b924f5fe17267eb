package io.faro.shuffle.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RowDecoderTest {
  private static RowDecoder decoder(byte[] bytes, SplittableRandom random) {
    InputStream inPieces =
        new ByteArrayInputStream(bytes) {
          @Override
          public synchronized int read(byte[] target, int offset, int length) {
            return super.read(
                target, offset, Math.min(length, 1 + random.nextInt(1 << random.nextInt(17))));
          }
        };
    return new RowDecoder(1, inPieces, UncheckedIOException::new);
  }

  @Test
  void aRowOfAnySizeStaysValidUntilTheNextIsTaken() throws IOException {
    SplittableRandom random = new SplittableRandom(1);
    List<byte[]> rows = new ArrayList<>();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (int i = 0; i < 1500; i++) {
      byte[] row = new byte[16 + 8 * random.nextInt(1 << random.nextInt(15))];
      random.nextBytes(row);
      rows.add(row);
      new DataOutputStream(bytes).writeInt(row.length);
      bytes.write(row);
    }
    RowDecoder decoder = decoder(bytes.toByteArray(), random);
    for (int i = 0; i < rows.size(); i++) {
      UnsafeRow row = (UnsafeRow) decoder.next()._2();
      assertThat(decoder.hasNext()).isEqualTo(i + 1 < rows.size());
      assertThat(row.getBytes()).isEqualTo(rows.get(i));
    }
  }

  @Test
  void largeRowsShareOneBuffer() {
    int length = 16 << 20;
    ByteBuffer rows = ByteBuffer.allocate(3 * (4 + length));
    for (int i = 0; i < 3; i++) {
      rows.putInt(i * (4 + length), length).put((i + 1) * (4 + length) - 1, (byte) i);
    }
    RowDecoder decoder =
        new RowDecoder(1, new ByteArrayInputStream(rows.array()), UncheckedIOException::new);
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    int sum = 0;
    while (decoder.hasNext()) {
      sum += ((byte[]) ((UnsafeRow) decoder.next()._2()).getBaseObject())[length - 1];
    }
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(length + length / 8);
    assertThat(sum).isEqualTo(3);
  }

  @Test
  void theLastRowKeepsNoWindow() {
    RowDecoder decoder =
        decoder(
            ByteBuffer.allocate(20).putInt(16).putLong(12, -1).array(), new SplittableRandom(1));
    UnsafeRow row = (UnsafeRow) decoder.next()._2();
    assertThat(decoder.hasNext()).isFalse();
    assertThat((byte[]) row.getBaseObject()).hasSize(16);
    assertThat(row.getLong(0)).isEqualTo(-1);
  }

  @Test
  void aDamagedLengthOfGigabytesIsDamageAndNoAllocation() {
    RowDecoder decoder =
        decoder(
            ByteBuffer.allocate(100_000).putInt(Integer.MAX_VALUE - 100).array(),
            new SplittableRandom(1));
    assertThatThrownBy(decoder::next).isInstanceOf(UncheckedIOException.class);
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, 0, 8, 104, Integer.MAX_VALUE - 100})
  void aWrongLengthIsDamage(int length) {
    RowDecoder decoder =
        decoder(ByteBuffer.allocate(100).putInt(length).array(), new SplittableRandom(1));
    assertThatThrownBy(decoder::hasNext).isInstanceOf(UncheckedIOException.class);
  }
}
