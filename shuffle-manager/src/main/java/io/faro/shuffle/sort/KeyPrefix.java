package io.faro.shuffle.sort;

import org.jspecify.annotations.Nullable;

/**
 * A guess at a key's place in its type's natural order, as an unsigned 64-bit number. Primitive
 * numbers, strings and byte arrays have one, and so do tuples and case classes that start with
 * those.
 */
final class KeyPrefix {
  private static final int MAX_NESTING = 4;

  private KeyPrefix() {}

  /** The part of a key that decides its order first. */
  static @Nullable Object leading(@Nullable Object key) {
    Object part = key;
    // Concrete types first: a failed test against an interface is slow.
    for (int depth = 0;
        depth < MAX_NESTING
            && !(part instanceof byte[] || part instanceof String || part instanceof Number)
            && part instanceof scala.Product product
            && product.productArity() > 0;
        depth++) {
      part = product.productElement(0);
    }
    return part;
  }

  /** How many characters or bytes two leading parts share at their start, up to {@code most}. */
  static int sharedLength(@Nullable Object first, @Nullable Object second, int most) {
    int shared = 0;
    if (first instanceof byte[] a && second instanceof byte[] b) {
      while (shared < most && shared < a.length && shared < b.length && a[shared] == b[shared]) {
        shared++;
      }
    } else if (first instanceof String a && second instanceof String b) {
      while (shared < most
          && shared < a.length()
          && shared < b.length()
          && a.charAt(shared) == b.charAt(shared)) {
        shared++;
      }
    }
    return shared;
  }

  /** The prefix of a leading part, after {@code skip} characters or bytes that all keys share. */
  static long of(@Nullable Object part, int skip) {
    long prefix = 0;
    if (part instanceof byte[] bytes) {
      for (int i = skip; i < skip + 8; i++) {
        prefix = (prefix << 8) | (i < bytes.length ? bytes[i] & 0xFF : 0);
      }
    } else if (part instanceof String text) {
      boolean wide = false;
      for (int i = skip; i < skip + 8; i++) {
        // From the first character beyond one byte on, the rest must not decide.
        int character = i < text.length() ? text.charAt(i) : 0;
        wide |= character >= 0xFF;
        prefix = (prefix << 8) | (wide ? 0xFF : character);
      }
    } else if (part instanceof Double || part instanceof Float) {
      long bits = Double.doubleToLongBits(((Number) part).doubleValue());
      prefix = bits ^ ((bits >> 63) | Long.MIN_VALUE);
    } else if (part instanceof Long
        || part instanceof Integer
        || part instanceof Short
        || part instanceof Byte) {
      // Other numbers are left out: the long value of a decimal can cost gigabytes.
      prefix = ((Number) part).longValue() ^ Long.MIN_VALUE;
    }
    return prefix;
  }
}
