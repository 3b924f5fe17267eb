package io.faro.sql.joinfilter.keys;

import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Gathers keys without knowing how many will come, and makes a {@link KeyFilter} of them.
 *
 * <p>New keys wait in a table. They move to a bitmap as soon as that is no larger than the table.
 * If neither fits the limit, everything moves to a Bloom filter. So a collector holds at most twice
 * its limit, and three times while keys move.
 */
public final class KeyCollector {
  public static final int LEAST_BYTES = Long.BYTES * KeySet.FIRST_SLOTS;

  /** A bitmap of this many words stays in the CPU's cache, and is kept however few keys it has. */
  private static final int SMALL_BITMAP_WORDS = 32 << 10;

  private final int maxWords;
  private boolean hasNull;
  private long least = Long.MAX_VALUE;
  private long greatest = Long.MIN_VALUE;
  private KeySet table = new KeySet(KeySet.FIRST_SLOTS);
  private KeyBitmap bitmap = KeyBitmap.EMPTY;
  private @Nullable BlockedBloomFilter bloom;

  public KeyCollector(int maxBytes) {
    maxWords = Integer.highestOneBit(Math.max(LEAST_BYTES, maxBytes) / Long.BYTES);
  }

  public void addNull() {
    hasNull = true;
  }

  public void add(long key) {
    least = Math.min(least, key);
    greatest = Math.max(greatest, key);
    if (bloom != null) {
      bloom.add(key);
    } else if (!bitmap.tryAdd(key)) {
      table.add(key);
      if (table.isFull() && !moveTableToBitmap(table.slotCount())) {
        if (table.slotCount() < maxWords) {
          table = table.doubled();
        } else {
          moveAllToBloom(maxWords);
        }
      }
    }
  }

  private boolean moveTableToBitmap(long mostWords) {
    if (table.size() > 0) {
      if (bitmap.wordsIfWidenedTo(table.least(), table.greatest()) > mostWords) {
        return false;
      }
      bitmap = bitmap.widenedTo(table.least(), table.greatest());
      table.forEach(bitmap::tryAdd);
      table = new KeySet(KeySet.FIRST_SLOTS);
    }
    return true;
  }

  private BlockedBloomFilter moveAllToBloom(int words) {
    if (bloom == null) {
      bloom = new BlockedBloomFilter(new long[words]);
      table.forEach(bloom::add);
      bitmap.forEach(bloom::add);
      table = new KeySet(KeySet.FIRST_SLOTS);
      bitmap = KeyBitmap.EMPTY;
    }
    return bloom;
  }

  /** The other must have the same limit. */
  public void addAll(KeyCollector other) {
    hasNull |= other.hasNull;
    least = Math.min(least, other.least);
    greatest = Math.max(greatest, other.greatest);
    if (other.bloom != null) {
      moveAllToBloom(maxWords).addAll(other.bloom);
    }
    KeyBitmap added = other.bitmap;
    if (bloom == null
        && added.words.length > 0
        && bitmap.wordsIfWidenedTo(added.leastKey(), added.greatestKey()) <= maxWords) {
      bitmap = bitmap.widenedTo(added.leastKey(), added.greatestKey());
      bitmap.addAll(added);
    } else {
      added.forEach(this::add);
    }
    other.table.forEach(this::add);
  }

  /** Empty if there are too many keys for the limit. The collector must not be used afterwards. */
  public Optional<KeyFilter> finish() {
    long keys = table.size() + bitmap.size();
    // A bitmap is worth a few times the size of a Bloom filter, since it needs no hash and is
    // exact.
    long bitmapWords = Math.min(maxWords, Math.max(SMALL_BITMAP_WORDS, keys));
    if (bloom == null && moveTableToBitmap(Math.max(bitmapWords, bitmap.words.length))) {
      return Optional.of(KeyFilter.of(bitmap, hasNull, least, greatest));
    }
    BlockedBloomFilter all = moveAllToBloom((int) Math.min(maxWords, Long.highestOneBit(keys)));
    return all.isTooFull()
        ? Optional.empty()
        : Optional.of(KeyFilter.of(all.shrunk(), hasNull, least, greatest));
  }

  /** The state, for the task that merges all collectors. */
  public byte[] toBytes() {
    if (bloom != null && bloom.isTooFull()) {
      Arrays.fill(bloom.words, -1); // As useless, and compressed to nothing on the way.
    }
    long[] bloomWords = bloom == null ? new long[0] : bloom.words;
    ByteBuffer bytes =
        ByteBuffer.allocate(
            Long.BYTES * (7 + bitmap.words.length + bloomWords.length + table.size()));
    LongBuffer out =
        bytes.asLongBuffer().put(hasNull ? 1 : 0).put(least).put(greatest).put(bitmap.firstWord);
    out.put(bitmap.words.length).put(bitmap.words);
    out.put(bloomWords.length).put(bloomWords);
    out.put(table.size());
    table.forEach(out::put);
    return bytes.array();
  }

  public static KeyCollector fromBytes(byte[] bytes, int maxBytes) {
    LongBuffer in = ByteBuffer.wrap(bytes).asLongBuffer();
    KeyCollector keys = new KeyCollector(maxBytes);
    keys.hasNull = in.get() != 0;
    keys.least = in.get();
    keys.greatest = in.get();
    keys.bitmap = new KeyBitmap(in.get(), readArray(in));
    long[] bloomWords = readArray(in);
    keys.bloom = bloomWords.length == 0 ? null : new BlockedBloomFilter(bloomWords);
    long[] waiting = readArray(in);
    // Keys come in the order of their slots, which would crowd a table that is still growing.
    keys.table =
        new KeySet(Math.max(KeySet.FIRST_SLOTS, 4 * Integer.highestOneBit(waiting.length)));
    Arrays.stream(waiting).forEach(keys.table::add);
    return keys;
  }

  private static long[] readArray(LongBuffer in) {
    long[] values = new long[Math.toIntExact(in.get())];
    in.get(values);
    return values;
  }
}
