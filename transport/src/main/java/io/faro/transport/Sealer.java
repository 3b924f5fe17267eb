package io.faro.transport;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Encrypts and signs texts in chunks, so that a peer can READ and open any part of one. It is the
 * only sealer of its key, and gives each chunk a new number, so no nonce is used twice.
 * Thread-safe.
 */
public final class Sealer {
  public static final int CHUNK_BYTES = 4 << 10;
  public static final int TAG_BYTES = 16;
  static final int SEALED_CHUNK_BYTES = CHUNK_BYTES + TAG_BYTES;

  /** Gives a text's next bytes. */
  public interface Text {
    void read(byte[] target, int offset, int length) throws IOException;
  }

  private final SealKey key;
  private final AtomicLong nextNumber = new AtomicLong();

  Sealer(Secret secret) {
    key = new SealKey(secret);
  }

  static int chunks(int textBytes) {
    return (int) ((textBytes + CHUNK_BYTES - 1L) / CHUNK_BYTES);
  }

  public static int sealedBytes(int textBytes) {
    return Math.addExact(textBytes, TAG_BYTES * chunks(textBytes));
  }

  /** The inverse of {@link #sealedBytes}. */
  public static int textBytes(int sealedBytes) {
    return sealedBytes
        - TAG_BYTES * (int) ((sealedBytes + SEALED_CHUNK_BYTES - 1L) / SEALED_CHUNK_BYTES);
  }

  /** The longest text of whole chunks that fits this much room once it is sealed. */
  public static int capacityOf(int roomBytes) {
    return roomBytes / SEALED_CHUNK_BYTES * CHUNK_BYTES;
  }

  /** Where the chunk with a text's byte at {@code offset} starts, once it is sealed. */
  public static int sealedStart(int offset) {
    return offset / CHUNK_BYTES * SEALED_CHUNK_BYTES;
  }

  /** How many sealed bytes it takes to open a part of a text. */
  public static int sealedSpan(int textBytes, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, textBytes);
    return sealedBytes((int) Math.min(textBytes, (long) chunks(offset + length) * CHUNK_BYTES))
        - sealedStart(offset);
  }

  /**
   * Returns the text's number, which the {@link Unsealer} needs. The text may come from the end of
   * the very bytes that this fills.
   */
  public long seal(Text text, int textBytes, ByteBuffer target, int at) throws IOException {
    SealKey.Workspace work = SealKey.workspace();
    int chunks = chunks(textBytes);
    long first = nextNumber.getAndAdd(chunks);
    try {
      for (int chunk = 0; chunk < chunks; chunk++) {
        int bytes = Math.min(CHUNK_BYTES, textBytes - chunk * CHUNK_BYTES);
        text.read(work.plain, 0, bytes);
        key.seal(work, first + chunk, textBytes, bytes);
        target.put(at + chunk * SEALED_CHUNK_BYTES, work.sealed, 0, bytes + TAG_BYTES);
      }
    } catch (GeneralSecurityException e) {
      throw new IOException("Cannot seal", e);
    }
    return first;
  }

  /** For a peer that opens all texts in their order, and so knows their numbers. */
  public byte[] seal(byte[] text) throws IOException {
    ByteBuffer sealed = ByteBuffer.allocate(sealedBytes(text.length));
    seal(ByteBuffer.wrap(text)::get, text.length, sealed, 0);
    return sealed.array();
  }
}
