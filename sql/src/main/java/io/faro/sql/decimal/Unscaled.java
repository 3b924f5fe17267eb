package io.faro.sql.decimal;

import java.util.stream.LongStream;
import org.apache.spark.sql.types.Decimal;
import org.jspecify.annotations.Nullable;

/**
 * Decimal arithmetic on unscaled longs. Each operation gives null where a long will not do, or the
 * result does not fit its type.
 */
public final class Unscaled {
  static final int DIGITS = 18;

  private static final long[] POWERS =
      LongStream.iterate(1, power -> 10 * power).limit(DIGITS + 1).toArray();

  /** Stands for any value that a long cannot hold. */
  private static final long TOO_LARGE = Long.MIN_VALUE;

  private Unscaled() {}

  public static boolean fitsLong(Decimal value) {
    return value.precision() <= DIGITS || value.toJavaBigDecimal().precision() <= DIGITS;
  }

  private static long of(Decimal value) {
    return fitsLong(value) ? value.toUnscaledLong() : TOO_LARGE;
  }

  public static @Nullable Decimal add(Decimal left, Decimal right, int precision, int scale) {
    return sum(left, 1, right, precision, scale);
  }

  public static @Nullable Decimal subtract(Decimal left, Decimal right, int precision, int scale) {
    return sum(left, -1, right, precision, scale);
  }

  private static @Nullable Decimal sum(
      Decimal left, int sign, Decimal right, int precision, int scale) {
    int common = Math.max(left.scale(), right.scale());
    long a = shifted(of(left), common - left.scale());
    long b = shifted(of(right), common - right.scale());
    long sum = a + sign * b;
    boolean overflows = a == TOO_LARGE || b == TOO_LARGE || ((a ^ sum) & ((sign * b) ^ sum)) < 0;
    return overflows ? null : result(shifted(sum, scale - common), precision, scale);
  }

  public static @Nullable Decimal multiply(Decimal left, Decimal right, int precision, int scale) {
    return result(
        shifted(times(of(left), of(right)), scale - left.scale() - right.scale()),
        precision,
        scale);
  }

  public static @Nullable Decimal divide(Decimal left, Decimal right, int precision, int scale) {
    int digits = scale - left.scale() + right.scale();
    return result(
        quotient(shifted(of(left), Math.max(0, digits)), shifted(of(right), Math.max(0, -digits))),
        precision,
        scale);
  }

  private static long times(long a, long b) {
    long product = a * b;
    return a == TOO_LARGE || b == TOO_LARGE || Math.multiplyHigh(a, b) != product >> 63
        ? TOO_LARGE
        : product;
  }

  /** Halves round away from zero. */
  private static long quotient(long a, long b) {
    if (a == TOO_LARGE || b == TOO_LARGE || b == 0) {
      return TOO_LARGE;
    }
    long quotient = a / b;
    long rest = Math.abs(a - quotient * b);
    return rest >= Math.abs(b) - rest ? quotient + ((a ^ b) >> 63 | 1) : quotient;
  }

  /** The value with so many more digits after the point, or fewer. */
  private static long shifted(long value, int digits) {
    if (digits == 0) {
      return value;
    } else if (Math.abs(digits) > DIGITS) {
      return TOO_LARGE;
    }
    return digits > 0 ? times(value, POWERS[digits]) : quotient(value, POWERS[-digits]);
  }

  private static @Nullable Decimal result(long value, int precision, int scale) {
    long limit = POWERS[Math.min(precision, DIGITS)];
    return value > -limit && value < limit ? Decimal.createUnsafe(value, precision, scale) : null;
  }
}
