package io.faro.transport.verbs;

import io.faro.transport.Secret;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Challenge and response in rdma_cm's private data. A queue pair can reach every region of its
 * protection domain as soon as it connects, so the proof must come before it does.
 *
 * <p>The client's first request carries its challenge. The server rejects it, with its own proof
 * and a challenge. The second request carries the answer, and only that one is accepted. Each
 * challenge is good once, and each proof for one listener. Not thread-safe.
 */
final class Handshake {
  static final int LONGEST_BYTES = 4 + Secret.NONCE_BYTES + Secret.PROOF_BYTES;
  private static final int HELLO = 0x46524131;
  private static final int CHALLENGE = 0x46524132;
  private static final int ANSWER = 0x46524133;
  private static final int NO_ROOM = 0x46524134;
  private static final int REFUSED = 0x46524135;
  private static final int MAX_OPEN_CHALLENGES = 8192;

  private final Secret shared;
  private final Secret own;
  private final Set<String> openChallenges = new LinkedHashSet<>();

  Handshake(Secret shared, InetSocketAddress listener) {
    this.shared = shared;
    own = secretOf(listener);
  }

  private Secret secretOf(InetSocketAddress listener) {
    return shared.at(listener.getAddress().getHostAddress() + ":" + listener.getPort());
  }

  /** Client: the first request. */
  static byte[] hello(byte[] nonce) {
    return encode(HELLO, nonce, new byte[Secret.PROOF_BYTES]);
  }

  /** Server: what to reject a request with, or null to accept it. */
  byte @Nullable [] screen(byte[] request) {
    if (is(ANSWER, request)
        && openChallenges.remove(HexFormat.of().formatHex(nonce(request)))
        && own.verify(Secret.Role.CLIENT, nonce(request), proof(request))) {
      return null;
    } else if (!is(HELLO, request)) {
      return refusal();
    }
    if (openChallenges.size() == MAX_OPEN_CHALLENGES) {
      openChallenges.remove(openChallenges.iterator().next());
    }
    byte[] challenge = Secret.nonce();
    openChallenges.add(HexFormat.of().formatHex(challenge));
    return encode(CHALLENGE, challenge, own.prove(Secret.Role.SERVER, nonce(request)));
  }

  /** Client: the second request, given the rejection of {@code hello(nonce)}. */
  byte[] answer(InetSocketAddress server, byte[] nonce, byte[] rejection) throws IOException {
    Secret secret = secretOf(server);
    if (!is(CHALLENGE, rejection)) {
      throw new Dial.Refusal("The connection was refused");
    } else if (!secret.verify(Secret.Role.SERVER, nonce, proof(rejection))) {
      throw new Dial.Refusal("The peer does not know this application's secret");
    }
    return encode(ANSWER, nonce(rejection), secret.prove(Secret.Role.CLIENT, nonce(rejection)));
  }

  /** Server: the rejection of a proven client for which the budget has no room. */
  static byte[] noRoom() {
    return encode(NO_ROOM, new byte[Secret.NONCE_BYTES], new byte[Secret.PROOF_BYTES]);
  }

  /** Server: the rejection of any other request. */
  static byte[] refusal() {
    return encode(REFUSED, new byte[Secret.NONCE_BYTES], new byte[Secret.PROOF_BYTES]);
  }

  /** False if the peer's kernel has rejected the request by itself. */
  static boolean isFarosOwn(byte[] rejection) {
    return is(CHALLENGE, rejection) || is(NO_ROOM, rejection) || is(REFUSED, rejection);
  }

  static boolean isNoRoom(byte[] rejection) {
    return is(NO_ROOM, rejection);
  }

  private static byte[] encode(int kind, byte[] nonce, byte[] proof) {
    return ByteBuffer.allocate(LONGEST_BYTES).putInt(kind).put(nonce).put(proof).array();
  }

  private static boolean is(int kind, byte[] data) {
    return data.length >= LONGEST_BYTES && ByteBuffer.wrap(data).getInt() == kind;
  }

  private static byte[] nonce(byte[] data) {
    return Arrays.copyOfRange(data, 4, 4 + Secret.NONCE_BYTES);
  }

  private static byte[] proof(byte[] data) {
    return Arrays.copyOfRange(data, 4 + Secret.NONCE_BYTES, LONGEST_BYTES);
  }
}
