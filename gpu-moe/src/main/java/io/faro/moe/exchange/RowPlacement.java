package io.faro.moe.exchange;

import io.faro.moe.backend.Shape;
import java.nio.IntBuffer;

/**
 * Where everyone's rows go, from all ranks' counts. Within an expert, rows are in the order of the
 * sending rank, and then of the token.
 */
final class RowPlacement {
  private RowPlacement() {}

  /**
   * Fills {@code out} with this rank's bases and then its offsets.
   *
   * @throws IllegalArgumentException on every rank alike, if one would receive more than it has
   *     room for
   */
  static void compute(Shape shape, int rank, int[][] counts, IntBuffer out) {
    for (int owner = 0; owner < shape.ranks(); owner++) {
      int first = shape.firstExpert(owner);
      long row = 0;
      for (int expert = first; expert < first + shape.expertsOf(owner); expert++) {
        for (int sender = 0; sender < shape.ranks(); sender++) {
          if (sender == rank) {
            out.put(expert, (int) row);
          }
          row += Integer.toUnsignedLong(counts[sender][expert]);
        }
        if (owner == rank) {
          out.put(shape.experts() + expert - first + 1, (int) row);
        }
      }
      if (row > shape.maxRows()) {
        throw new IllegalArgumentException(
            "Rank %s would receive %s rows, but maxReceivedRows is %s. Raise it, or send smaller batches"
                .formatted(owner, row, shape.maxRows()));
      }
    }
    out.put(shape.experts(), 0);
  }
}
