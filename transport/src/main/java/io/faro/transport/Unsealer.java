package io.faro.transport;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Objects;

/** Checks and decrypts what one {@link Sealer} has sealed. No byte leaves it unchecked. */
public final class Unsealer {
  /** Which text is expected. Both numbers must come from a source that can be trusted. */
  public record Expected(long number, int textBytes) {}

  private final SealKey key;
  private long nextNumber;

  Unsealer(Secret secret) {
    key = new SealKey(secret);
  }

  /**
   * Fills the target with the text's bytes from {@code offset} on. The chunk with the first of them
   * lies at {@code at}. Any thread may call it.
   */
  public void open(Expected text, int offset, ByteBuffer sealed, int at, ByteBuffer target)
      throws IOException {
    Objects.checkFromIndexSize(offset, target.remaining(), text.textBytes());
    SealKey.Workspace work = SealKey.workspace();
    int skip = offset % Sealer.CHUNK_BYTES;
    int from = at;
    try {
      for (int chunk = offset / Sealer.CHUNK_BYTES; target.hasRemaining(); chunk++) {
        int bytes = Math.min(Sealer.CHUNK_BYTES, text.textBytes() - chunk * Sealer.CHUNK_BYTES);
        sealed.get(from, work.sealed, 0, bytes + Sealer.TAG_BYTES);
        key.open(work, text.number() + chunk, text.textBytes(), bytes);
        target.put(work.plain, skip, Math.min(bytes - skip, target.remaining()));
        from += Sealer.SEALED_CHUNK_BYTES;
        skip = 0;
      }
    } catch (GeneralSecurityException e) {
      throw new IOException(
          "A seal is broken: the bytes were changed, repeated or forged on their way", e);
    }
  }

  /** Opens the whole text that was sealed after the last one. One thread at a time calls it. */
  public void openNext(ByteBuffer sealed, int at, ByteBuffer target) throws IOException {
    Expected text = new Expected(nextNumber, target.remaining());
    open(text, 0, sealed, at, target);
    nextNumber += Sealer.chunks(text.textBytes());
  }

  public byte[] openNext(byte[] sealed) throws IOException {
    int textBytes = Sealer.textBytes(sealed.length);
    if (textBytes <= 0 || Sealer.sealedBytes(textBytes) != sealed.length) {
      throw new IOException("A seal is broken: nothing sealed has " + sealed.length + " bytes");
    }
    ByteBuffer text = ByteBuffer.allocate(textBytes);
    openNext(ByteBuffer.wrap(sealed), 0, text);
    return text.array();
  }
}
