package io.faro.moe.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.moe.backend.HostMemory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class RingMessageTest {
  private final SplittableRandom random = new SplittableRandom(1);
  private final ByteBuffer memory = HostMemory.wholePages(2 * RingMessage.BYTES);
  private final Request sent = new Request();
  private final Reply got = new Reply();

  @Test
  void onlyTheWholeMessageWithItsOwnStampIsRead() {
    for (int i = 0; i < 200; i++) {
      long stamp = random.nextLong();
      Arrays.setAll(sent.words, word -> random.nextInt(3) == 0 ? 0 : random.nextLong());
      sent.writeTo(memory, 0, stamp);
      assertThat(got.readFrom(memory, 0, stamp)).isTrue();
      assertThat(Arrays.equals(got.words, 1, 16, sent.words, 1, 16)).isTrue();
      assertThat(got.readFrom(memory, 0, stamp + 1)).isFalse();
      for (int bit = 0; bit < 8 * RingMessage.BYTES; bit++) {
        byte whole = memory.get(bit / 8);
        memory.put(bit / 8, (byte) (whole ^ (1 << (bit % 8))));
        assertThat(got.readFrom(memory, 0, stamp)).isFalse();
        memory.put(bit / 8, whole);
      }
    }
  }

  /** Changed signs cancel out in a sum or an exclusive or of the words. */
  @Test
  void aMixtureOfTwoLapsIsNotRead() {
    for (int i = 0; i < 20_000; i++) {
      long stamp = random.nextLong();
      Arrays.setAll(sent.words, word -> random.nextLong());
      sent.writeTo(memory, RingMessage.BYTES, stamp - 512);
      long change = i % 2 == 0 ? Long.MIN_VALUE : 0x8000_0000_8000_0000L;
      Arrays.setAll(sent.words, word -> sent.words[word] ^ change);
      sent.writeTo(memory, 0, stamp);
      int stale = 16 * random.nextInt(1, 8);
      memory.put(stale, memory, RingMessage.BYTES + stale, 16);
      assertThat(got.readFrom(memory, 0, stamp)).isFalse();
    }
  }

  @Test
  void whatNoKernelCouldDoIsRefusedOnTheHost() {
    assertThatThrownBy(() -> sent.inline(FloatOperation.ADD, new float[13], new float[13]))
        .hasMessageContaining("up to 12");
    assertThatThrownBy(() -> sent.referenced(FloatOperation.ADD, 8, 8, 9, 1))
        .hasMessageContaining("multiple of 4");
    assertThatThrownBy(() -> sent.copy(8, 8, -4)).isInstanceOf(IllegalArgumentException.class);
    assertThatThrownBy(() -> sent.relay(1, 17)).hasMessageContaining("1 to 16");
    assertThatThrownBy(() -> new RingLimits(3, Duration.ofSeconds(1), Duration.ofSeconds(1)))
        .hasMessageContaining("power of two");
  }
}
