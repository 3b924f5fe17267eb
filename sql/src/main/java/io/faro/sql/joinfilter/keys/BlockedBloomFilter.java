package io.faro.sql.joinfilter.keys;

import java.util.Arrays;

/**
 * A Bloom filter in which all four bits of a key lie in one word, so that a test costs one cache
 * miss. The number of words is a power of two, which lets a filter that turns out too large be
 * folded in half.
 */
final class BlockedBloomFilter {
  /** With this share of its bits set, a filter passes about one in a hundred other keys. */
  private static final double TARGET_FILL = 0.25;

  /** With this share of its bits set, it passes about half of them. */
  private static final double USELESS_FILL = 0.8;

  final long[] words;

  BlockedBloomFilter(long[] words) {
    this.words = words;
  }

  /** Spreads every bit of a key over the hash. The constants are those of SplitMix64. */
  static long hash(long key) {
    long mixed = (key ^ (key >>> 30)) * 0xbf58476d1ce4e5b9L;
    mixed = (mixed ^ (mixed >>> 27)) * 0x94d049bb133111ebL;
    return mixed ^ (mixed >>> 31);
  }

  static int wordIndex(long hash, int wordCount) {
    return (int) hash & (wordCount - 1);
  }

  static long bits(long hash) {
    return 1L << (hash >>> 58) | 1L << (hash >>> 52) | 1L << (hash >>> 46) | 1L << (hash >>> 40);
  }

  void add(long key) {
    long hash = hash(key);
    words[wordIndex(hash, words.length)] |= bits(hash);
  }

  /** The other must have as many words. */
  void addAll(BlockedBloomFilter other) {
    Arrays.setAll(words, i -> words[i] | other.words[i]);
  }

  boolean isTooFull() {
    return fill() > USELESS_FILL;
  }

  /** The smallest filter of the same keys that still passes few others. */
  BlockedBloomFilter shrunk() {
    int half = words.length / 2;
    if (half == 0) {
      return this;
    }
    BlockedBloomFilter folded = new BlockedBloomFilter(new long[half]);
    Arrays.setAll(folded.words, i -> words[i] | words[half + i]);
    return folded.fill() > TARGET_FILL ? this : folded.shrunk();
  }

  private double fill() {
    long setBits = 0;
    for (long word : words) {
      setBits += Long.bitCount(word);
    }
    return setBits / (64.0 * words.length);
  }
}
