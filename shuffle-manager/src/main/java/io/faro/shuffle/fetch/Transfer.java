package io.faro.shuffle.fetch;

/**
 * What one buffer carries from one owner. It covers the positions from {@link #from} to before
 * {@link #to}, where a position is a range's place in its owner's {@link RangeIndex}. It is
 * immutable.
 */
sealed interface Transfer {
  int from();

  int to();

  int lengthBytes();

  /** The index entries of some ranges. */
  record Index(int from, int to, int lengthBytes) implements Transfer {}

  /** All the bytes of some ranges. */
  record Ranges(int from, int to, int lengthBytes) implements Transfer {}

  /** The bytes of one range after its first {@code skipBytes}, as far as a buffer takes them. */
  record RangePart(int from, long skipBytes, int lengthBytes) implements Transfer {
    @Override
    public int to() {
      return from + 1;
    }
  }
}
