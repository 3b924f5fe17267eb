package io.faro.transport;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** What peers prove to each other by challenge and response. It never crosses a transport. */
public final class Secret {
  public static final int NONCE_BYTES = 16;
  public static final int PROOF_BYTES = 16;
  private static final SecureRandom RANDOM = new SecureRandom();

  /** Who gives a proof. One side's proof is useless as the other's. */
  public enum Role {
    CLIENT,
    SERVER
  }

  private final byte[] key;

  public Secret(String text) {
    if (text.isEmpty()) {
      throw new IllegalArgumentException("A secret must not be empty");
    }
    key = text.getBytes(StandardCharsets.UTF_8);
  }

  /** The secret of one listener or purpose, so that no proof or key serves another. */
  public Secret at(String address) {
    return new Secret(address + " " + new String(key, StandardCharsets.UTF_8));
  }

  public static byte[] nonce() {
    byte[] nonce = new byte[NONCE_BYTES];
    RANDOM.nextBytes(nonce);
    return nonce;
  }

  /** A nonce in hex. */
  public static String randomText() {
    return HexFormat.of().formatHex(nonce());
  }

  /** Answers the other side's challenge. */
  public byte[] prove(Role role, byte[] challenge) {
    return Arrays.copyOf(hash(role.name(), challenge), PROOF_BYTES);
  }

  /** 32 bytes, which tell nothing of the secret or of its other keys. */
  public byte[] deriveKey(long number) {
    return hash("KEY", ByteBuffer.allocate(Long.BYTES).putLong(number).array());
  }

  private byte[] hash(String purpose, byte[] input) {
    try {
      Mac mac = Mac.getInstance("HmacSHA256");
      mac.init(new SecretKeySpec(key, "HmacSHA256"));
      mac.update(purpose.getBytes(StandardCharsets.US_ASCII));
      return mac.doFinal(input);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("This JVM has no HmacSHA256", e);
    }
  }

  public boolean verify(Role role, byte[] challenge, byte[] proof) {
    return MessageDigest.isEqual(prove(role, challenge), proof);
  }
}
