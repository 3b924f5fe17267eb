package io.faro.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SealerTest {
  private final SplittableRandom random = new SplittableRandom(1);
  private final Sealer sealer = new Sealer(new Secret("one"));
  private final Unsealer unsealer = new Unsealer(new Secret("one"));

  private byte[] text() {
    byte[] text =
        new byte
            [Math.max(
                1,
                random.nextInt(5) * Sealer.CHUNK_BYTES
                    + random.nextInt(-1, random.nextBoolean() ? 2 : 4000))];
    random.nextBytes(text);
    return text;
  }

  @Test
  void anyPartOpensFromItsChunksAlsoIfSealedInPlace() throws IOException {
    for (int i = 0; i < 1000; i++) {
      byte[] text = text();
      ByteBuffer sealed = ByteBuffer.allocateDirect(Sealer.sealedBytes(text.length));
      assertThat(Sealer.textBytes(sealed.capacity())).isEqualTo(text.length);
      ByteBuffer end = sealed.slice(sealed.capacity() - text.length, text.length).put(0, text);
      long number = sealer.seal(end::get, text.length, sealed, 0);
      int offset = random.nextInt(text.length);
      ByteBuffer part = ByteBuffer.allocate(1 + random.nextInt(text.length - offset));
      ByteBuffer read =
          sealed.slice(
              Sealer.sealedStart(offset), Sealer.sealedSpan(text.length, offset, part.capacity()));
      unsealer.open(new Unsealer.Expected(number, text.length), offset, read, 0, part);
      assertThat(part.flip()).isEqualTo(ByteBuffer.wrap(text, offset, part.capacity()));
    }
  }

  @Test
  void whatIsChangedCutOrRepeatedIsRefused() throws IOException {
    for (int i = 0; i < 300; i++) {
      byte[] text = text();
      byte[] sealed = sealer.seal(text);
      byte[] changed = sealed.clone();
      changed[random.nextInt(changed.length)] ^= (byte) (1 << random.nextInt(8));
      byte[] cut =
          Arrays.copyOf(
              sealed,
              Math.min(
                  sealed.length - 1, random.nextInt(3) * Sealer.SEALED_CHUNK_BYTES + i % 2 * 20));
      assertThatThrownBy(() -> unsealer.openNext(changed))
          .hasMessageStartingWith("A seal is broken");
      assertThatThrownBy(() -> unsealer.openNext(cut)).hasMessageStartingWith("A seal is broken");
      assertThat(unsealer.openNext(sealed)).isEqualTo(text);
      assertThatThrownBy(() -> unsealer.openNext(sealed))
          .hasMessageStartingWith("A seal is broken");
    }
  }

  @Test
  void equalChunksNeverLookAlikeOnAnyThreadOrStream() throws IOException {
    byte[] salt = Secret.nonce();
    byte[] client = ConnectionKeys.greeting(salt);
    byte[] server = ConnectionKeys.greeting(salt);
    Secret secret = new Secret("one");
    ConnectionKeys there = new ConnectionKeys(secret, client, server);
    ConnectionKeys back = new ConnectionKeys(secret, server, client);
    ConnectionKeys later = new ConnectionKeys(secret, client, ConnectionKeys.greeting(salt));
    assertThat(back.receiving("a").openNext(there.sending("a").seal(new byte[9])))
        .isEqualTo(new byte[9]);
    assertThat(
            IntStream.range(0, 6000)
                .parallel()
                .mapToObj(
                    i ->
                        assertDoesNotThrow(
                            () ->
                                List.of(there, back, later)
                                    .get(i % 3)
                                    .sending("stream " + i % 2)
                                    .seal(new byte[16])))
                .map(HexFormat.of()::formatHex)
                .distinct()
                .count())
        .isEqualTo(6000);
    assertThatThrownBy(() -> new ConnectionKeys(secret, client, client))
        .isInstanceOf(IOException.class);
  }
}
