package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ElementTypeTest {
  private static float decode(ElementType type, int bits) {
    return type.decode(ByteBuffer.allocate(4).order(ByteOrder.LITTLE_ENDIAN).putInt(0, bits))[0];
  }

  private static int encode(ElementType type, float value) {
    ByteBuffer bytes = type.encode(value);
    return type.bytes() == 1 ? bytes.get(0) & 0xFF : bytes.getShort(0) & 0xFFFF;
  }

  @ParameterizedTest
  @CsvSource({
    "FP16,0x3C00,1",
    "FP16,0x7BFF,65504",
    "FP16,0x0001,0x1p-24",
    "FP16,0xFC00,-Infinity",
    "BF16,0xC049,-3.140625",
    "FP8,0x7E,448",
    "FP8,0x01,0x1p-9",
    "FP8,0xB8,-1",
    "FP8,0x7F,NaN"
  })
  void knownValues(ElementType type, int bits, float value) {
    assertThat(Float.valueOf(decode(type, bits))).isEqualTo(Float.valueOf(value));
    assertThat(encode(type, value)).isEqualTo(bits);
  }

  @ParameterizedTest
  @CsvSource({"FP16,0x7BFF", "BF16,0x7F7F", "FP8,0x7E"})
  void everyValueRoundsToTheNearestAndTiesToEven(ElementType type, int largest) {
    for (int bits = 0; bits < largest; bits++) {
      float middle = (float) (((double) decode(type, bits) + decode(type, bits + 1)) / 2);
      assertThat(
              List.of(
                  encode(type, decode(type, bits)),
                  encode(type, Math.nextDown(middle)),
                  encode(type, middle),
                  encode(type, Math.nextUp(middle))))
          .isEqualTo(List.of(bits, bits, bits + bits % 2, bits + 1));
    }
    assertThat(encode(type, Float.MAX_VALUE))
        .isEqualTo(type == ElementType.FP8 ? largest : largest + 1);
  }
}
