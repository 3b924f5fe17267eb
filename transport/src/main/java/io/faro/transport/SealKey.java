package io.faro.transport;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * AES-256-GCM on numbered chunks. A chunk's nonce is its number and the length of the text that it
 * is part of. Thread-safe.
 */
final class SealKey {
  /** The key changes after this many chunks, or 64 GiB, which is well within GCM's limits. */
  private static final int EPOCH_BITS = 24;

  private static final ThreadLocal<Workspace> WORKSPACE = ThreadLocal.withInitial(Workspace::new);

  /** The cipher sees only these arrays, so no peer can change a chunk after its check. */
  static final class Workspace {
    final byte[] plain = new byte[Sealer.CHUNK_BYTES];
    final byte[] sealed = new byte[Sealer.SEALED_CHUNK_BYTES];
    private final ByteBuffer nonce = ByteBuffer.allocate(Long.BYTES + Integer.BYTES);
    private final Cipher cipher;

    private Workspace() {
      try {
        cipher = Cipher.getInstance("AES/GCM/NoPadding");
      } catch (GeneralSecurityException e) {
        throw new IllegalStateException("This JVM has no AES-GCM", e);
      }
    }
  }

  private record Epoch(long number, SecretKeySpec key) {}

  private final Secret secret;
  private volatile @Nullable Epoch latest;

  SealKey(Secret secret) {
    this.secret = secret;
  }

  static Workspace workspace() {
    return WORKSPACE.get();
  }

  void seal(Workspace work, long number, int textBytes, int chunkBytes)
      throws GeneralSecurityException {
    cipher(work, Cipher.ENCRYPT_MODE, number, textBytes)
        .doFinal(work.plain, 0, chunkBytes, work.sealed, 0);
  }

  void open(Workspace work, long number, int textBytes, int chunkBytes)
      throws GeneralSecurityException {
    cipher(work, Cipher.DECRYPT_MODE, number, textBytes)
        .doFinal(work.sealed, 0, chunkBytes + Sealer.TAG_BYTES, work.plain, 0);
  }

  private Cipher cipher(Workspace work, int mode, long number, int textBytes)
      throws GeneralSecurityException {
    Epoch epoch = latest;
    if (epoch == null || epoch.number() != number >>> EPOCH_BITS) {
      epoch =
          new Epoch(
              number >>> EPOCH_BITS,
              new SecretKeySpec(secret.deriveKey(number >>> EPOCH_BITS), "AES"));
      latest = epoch;
    }
    byte[] nonce = work.nonce.putLong(0, number).putInt(Long.BYTES, textBytes).array();
    work.cipher.init(mode, epoch.key(), new GCMParameterSpec(Byte.SIZE * Sealer.TAG_BYTES, nonce));
    return work.cipher;
  }
}
