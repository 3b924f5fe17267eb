package io.faro.shuffle.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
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

  @ParameterizedTest
  @ValueSource(ints = {-1, 0, 8, 104, Integer.MAX_VALUE - 100})
  void aWrongLengthIsDamage(int length) {
    RowDecoder decoder =
        decoder(ByteBuffer.allocate(100).putInt(length).array(), new SplittableRandom(1));
    assertThatThrownBy(decoder::hasNext).isInstanceOf(UncheckedIOException.class);
  }
}
