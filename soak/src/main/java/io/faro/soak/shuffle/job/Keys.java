package io.faro.soak.shuffle.job;

import java.io.Serializable;
import java.util.Comparator;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The keys of a job.
 *
 * @param count how many ranks they are drawn from
 */
record Keys(Type type, int count, Skew skew) implements Serializable {
  enum Type {
    LONGS,
    /** The empty one, long common prefixes, and characters outside ASCII. */
    STRINGS,
    /** Strings in sets of 16 with one hash code. */
    COLLIDING,
    /** Both zeros, NaN and the infinities. */
    DOUBLES,
    /** Such as 1, 1L and 1.0, which are equal in Scala and not in Java. */
    MIXED_NUMBERS,
    TUPLES;

    /** Whether Spark's own groups depend on where it spills, because its maps and merges differ. */
    boolean isAmbiguous() {
      return this == DOUBLES || this == MIXED_NUMBERS || this == TUPLES;
    }
  }

  enum Skew {
    UNIFORM,
    ZIPF,
    ONE_HOT,
    /** Each key once, then twelve heavy keys and a Zipf tail, and at the end only light keys. */
    FEW_HEAVY
  }

  /** A total order, in which only keys of the same class and value are tied. */
  enum Order implements Comparator<Object> {
    ASCENDING;

    @Override
    @SuppressWarnings("unchecked") // Both are of one class, and all but tuples are Comparable.
    public int compare(@Nullable Object left, @Nullable Object right) {
      if (left == null || right == null) {
        return Boolean.compare(left != null, right != null);
      } else if (left instanceof Tuple2<?, ?> one && right instanceof Tuple2<?, ?> other) {
        int first = compare(one._1(), other._1());
        return first != 0 ? first : compare(one._2(), other._2());
      }
      return left.getClass() == right.getClass()
          ? ((Comparable<Object>) left).compareTo(right)
          : left.getClass().getName().compareTo(right.getClass().getName());
    }
  }

  private static final double[] ODD_DOUBLES = {
    0.0, -0.0, Double.NaN, Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY, Double.MIN_VALUE
  };

  /** Those that an even sample of about every second entry in a table of 89 keys misses. */
  private static final int[] HEAVY_RANKS = {1, 3, 5, 7, 9, 11, 14, 16, 18, 20, 22, 24};

  /** The key of one among a task's {@code records}. */
  Object draw(int index, int records, SplittableRandom random) {
    return of(
        switch (skew) {
          case UNIFORM -> random.nextInt(count);
          case ZIPF -> zipf(random);
          case FEW_HEAVY -> fewHeavy(index, records, random);
          case ONE_HOT -> random.nextBoolean() ? 0 : random.nextInt(count);
        });
  }

  private int fewHeavy(int index, int records, SplittableRandom random) {
    if (index < count) {
      return index;
    } else if (index > records - records / 5) {
      // Spark's merge keeps whole every group that is in its last table, which it does not spill.
      return random.nextInt(count / 2, count);
    }
    return random.nextInt(20) == 0
        ? zipf(random)
        : HEAVY_RANKS[random.nextInt(HEAVY_RANKS.length)] % count;
  }

  /** The chance of a rank falls as its inverse. */
  private int zipf(SplittableRandom random) {
    return (int) StrictMath.pow(count + 1, random.nextDouble()) - 1;
  }

  private Object of(int rank) {
    return switch (type) {
      case LONGS -> rank * 0x9E3779B97F4A7C15L;
      case STRINGS -> rank == 0 ? "" : (rank % 2 == 0 ? "a common prefix " : "\0é\uFFFD") + rank;
      case COLLIDING -> colliding(rank);
      case DOUBLES -> oddDouble(rank);
      case MIXED_NUMBERS -> number(rank);
      case TUPLES -> new Tuple2<>(oddDouble(rank % 4), number(rank / 4));
    };
  }

  private static String colliding(int rank) {
    StringBuilder key = new StringBuilder().append(rank >> 4);
    for (int bit = 0; bit < 4; bit++) {
      key.append(((rank >> bit) & 1) == 0 ? "Aa" : "BB");
    }
    return key.toString();
  }

  private static double oddDouble(int rank) {
    return rank < ODD_DOUBLES.length ? ODD_DOUBLES[rank] : (rank % 2 == 0 ? 0.5 : -0.5) * rank;
  }

  private static Object number(int rank) {
    int value = rank / 3;
    if (rank % 3 == 0) {
      return value;
    } else if (rank % 3 == 1) {
      return (long) value;
    }
    return (double) value;
  }

  @Override
  public String toString() {
    return count + " " + Labels.of(skew) + " " + Labels.of(type);
  }
}
