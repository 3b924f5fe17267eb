package io.faro.soak.shuffle.job;

import java.io.Serializable;
import java.util.SplittableRandom;

/**
 * The values of a job.
 *
 * @param largest in bytes
 */
record Values(Type type, Sizes sizes, int largest) implements Serializable {
  enum Type {
    NOISE,
    COMPRESSIBLE,
    /** See {@link SparseValue}. */
    SPARSE,
    /** See {@link SharedObjectValue}. */
    SHARING
  }

  /** How the size changes within a task. */
  enum Sizes {
    FIXED,
    RANDOM,
    GROWING,
    SHRINKING,
    LARGE_LATE,
    /** One record of the first task has the full size. */
    RARE_HUGE
  }

  private static final int SMALL = 64;

  int size(int map, int index, int count, SplittableRandom random) {
    return switch (sizes) {
      case FIXED -> largest;
      case RANDOM -> random.nextInt(largest + 1);
      case GROWING -> (int) ((long) largest * index / count);
      case SHRINKING -> (int) ((long) largest * (count - index - 1) / count);
      case LARGE_LATE -> index < count / 16 ? Math.min(8, largest) : largest;
      case RARE_HUGE ->
          map == 0 && index == count / 2 ? largest : random.nextInt(Math.min(SMALL, largest) + 1);
    };
  }

  /** At least the mean size. */
  int typicalSize() {
    return sizes == Sizes.RARE_HUGE ? SMALL : largest;
  }

  Object make(int size, SplittableRandom random) {
    return switch (type) {
      case SPARSE -> new SparseValue(random.nextLong(), size);
      case SHARING -> new SharedObjectValue(random.nextLong());
      case NOISE -> {
        byte[] bytes = new byte[size];
        random.nextBytes(bytes);
        yield bytes;
      }
      case COMPRESSIBLE -> {
        byte[] bytes = new byte[size];
        for (int i = 0; i < size; i += i < 8 ? 1 : 256) {
          bytes[i] = (byte) random.nextInt();
        }
        yield bytes;
      }
    };
  }

  @Override
  public String toString() {
    return type == Type.SHARING
        ? "one shared object"
        : Labels.of(sizes) + " " + Labels.ofBytes(largest) + " " + Labels.of(type);
  }
}
