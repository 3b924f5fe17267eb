package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.transport.Secret;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;

class HandshakeTest {
  private static final InetSocketAddress SERVER =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);
  private static final InetSocketAddress ELSEWHERE =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 2);

  private final Handshake server = new Handshake(new Secret("one"), SERVER);
  private final byte[] nonce = Secret.nonce();

  @Test
  void anAnswerIsGoodOnce() throws IOException {
    byte[] rejection = Arrays.copyOf(server.screen(Handshake.hello(nonce)), 148);
    byte[] answer = new Handshake(new Secret("one"), ELSEWHERE).answer(SERVER, nonce, rejection);
    assertThat(server.screen(answer)).isNull();
    assertThat(server.screen(answer)).isEqualTo(Handshake.refusal());
  }

  @Test
  void anyChangedBitOfAnAnswerIsRefused() throws IOException {
    for (int bit = 0; bit < 8 * Handshake.LONGEST_BYTES; bit++) {
      byte[] answer = server.answer(SERVER, nonce, server.screen(Handshake.hello(nonce)));
      answer[bit / 8] ^= (byte) (1 << (bit % 8));
      assertThat(server.screen(answer)).isNotNull();
    }
  }

  @Test
  void randomDataOpensNothing() {
    Random random = new Random(1);
    for (int i = 0; i < 2000; i++) {
      byte[] data = new byte[random.nextInt(60)];
      random.nextBytes(data);
      assertThat(server.screen(data)).isEqualTo(Handshake.refusal());
      assertThatThrownBy(() -> server.answer(SERVER, nonce, data)).isInstanceOf(IOException.class);
    }
  }

  @Test
  void whoeverTakesADeadPeersAddressCannotPassAChallengeOn() {
    byte[] passedOn = server.screen(Handshake.hello(nonce));
    assertThatThrownBy(() -> server.answer(ELSEWHERE, nonce, passedOn))
        .hasMessageContaining("secret");
  }
}
