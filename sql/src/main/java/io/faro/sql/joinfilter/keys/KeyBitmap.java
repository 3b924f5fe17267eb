package io.faro.sql.joinfilter.keys;

import java.util.Arrays;
import java.util.function.LongConsumer;

/** An exact set of integers that lie close together, with one bit for each possible key. */
final class KeyBitmap {
  static final KeyBitmap EMPTY = new KeyBitmap(0, new long[0]);

  /** The first word stands for the keys from 64 times this number. */
  final long firstWord;

  final long[] words;

  KeyBitmap(long firstWord, long[] words) {
    this.firstWord = firstWord;
    this.words = words;
  }

  /** Returns false, and adds nothing, if the key is outside this bitmap's range. */
  boolean tryAdd(long key) {
    long index = (key >> 6) - firstWord;
    if (index < 0 || index >= words.length) {
      return false;
    }
    words[(int) index] |= 1L << key;
    return true;
  }

  long leastKey() {
    return firstWord << 6;
  }

  long greatestKey() {
    return ((firstWord + words.length) << 6) - 1;
  }

  /** The size of {@link #widenedTo}. */
  long wordsIfWidenedTo(long least, long greatest) {
    return words.length == 0
        ? (greatest >> 6) - (least >> 6) + 1
        : (Math.max(greatest, greatestKey()) >> 6) - Math.min(least >> 6, firstWord) + 1;
  }

  /** A bitmap with the same keys, whose range also covers these two. It may be this one. */
  KeyBitmap widenedTo(long least, long greatest) {
    long length = wordsIfWidenedTo(least, greatest);
    if (length == words.length) {
      return this;
    }
    long first = words.length == 0 ? least >> 6 : Math.min(least >> 6, firstWord);
    KeyBitmap wider = new KeyBitmap(first, new long[Math.toIntExact(length)]);
    wider.addAll(this);
    return wider;
  }

  /** The other's range must lie within this one's. */
  void addAll(KeyBitmap other) {
    for (int i = 0; i < other.words.length; i++) {
      words[(int) (other.firstWord - firstWord) + i] |= other.words[i];
    }
  }

  void forEach(LongConsumer action) {
    for (int i = 0; i < words.length; i++) {
      for (long bits = words[i]; bits != 0; bits &= bits - 1) {
        action.accept(((firstWord + i) << 6) + Long.numberOfTrailingZeros(bits));
      }
    }
  }

  long size() {
    return Arrays.stream(words).map(Long::bitCount).sum();
  }
}
