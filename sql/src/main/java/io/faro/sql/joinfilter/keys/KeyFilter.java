package io.faro.sql.joinfilter.keys;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A finished set of keys, which is tested in the bytes in which it travels. It contains every key
 * that was collected. As a Bloom filter it also seems to contain a few others.
 */
public final class KeyFilter implements KeySupplier {
  private static final long serialVersionUID = 1;
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  // Offsets in the bytes.
  private static final int IS_EXACT = 0;
  private static final int HAS_NULL = 1;
  private static final int FIRST_WORD = 8;
  private static final int LEAST = 16;
  private static final int GREATEST = 24;
  private static final int WORDS = 32;

  private final byte[] bytes;
  private final boolean exact;
  private final long firstWord;
  private final int wordCount;
  private final long least;
  private final long greatest;

  /** The bytes are shared and never changed. */
  public KeyFilter(byte[] bytes) {
    this.bytes = bytes;
    exact = bytes[IS_EXACT] != 0;
    firstWord = (long) LONGS.get(bytes, FIRST_WORD);
    least = (long) LONGS.get(bytes, LEAST);
    greatest = (long) LONGS.get(bytes, GREATEST);
    wordCount = (bytes.length - WORDS) / Long.BYTES;
  }

  static KeyFilter of(KeyBitmap bitmap, boolean hasNull, long least, long greatest) {
    return of(true, hasNull, least, greatest, bitmap.firstWord, bitmap.words);
  }

  static KeyFilter of(BlockedBloomFilter bloom, boolean hasNull, long least, long greatest) {
    return of(false, hasNull, least, greatest, 0, bloom.words);
  }

  private static KeyFilter of(
      boolean exact, boolean hasNull, long least, long greatest, long firstWord, long[] words) {
    ByteBuffer out =
        ByteBuffer.allocate(WORDS + Long.BYTES * words.length).order(ByteOrder.LITTLE_ENDIAN);
    out.put(IS_EXACT, (byte) (exact ? 1 : 0)).put(HAS_NULL, (byte) (hasNull ? 1 : 0));
    out.putLong(LEAST, least).putLong(GREATEST, greatest);
    out.putLong(FIRST_WORD, firstWord).position(WORDS).asLongBuffer().put(words);
    return new KeyFilter(out.array());
  }

  @Override
  public KeyFilter load() {
    return this;
  }

  public byte[] bytes() {
    return bytes;
  }

  public boolean isExact() {
    return exact;
  }

  public boolean containsNull() {
    return bytes[HAS_NULL] != 0;
  }

  /** No key lies below it. Without keys, it is above {@link #greatest}. */
  public long least() {
    return least;
  }

  public long greatest() {
    return greatest;
  }

  public boolean mightContain(long key) {
    if (exact) {
      long index = (key >> 6) - firstWord;
      return index >= 0 && index < wordCount && (word((int) index) & (1L << key)) != 0;
    }
    long hash = BlockedBloomFilter.hash(key);
    long bits = BlockedBloomFilter.bits(hash);
    // Scans skip rows outside the range, so none of those may pass here.
    return key >= least
        && key <= greatest
        && (word(BlockedBloomFilter.wordIndex(hash, wordCount)) & bits) == bits;
  }

  private long word(int index) {
    return (long) LONGS.get(bytes, WORDS + Long.BYTES * index);
  }
}
