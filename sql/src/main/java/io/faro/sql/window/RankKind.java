package io.faro.sql.window;

import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.DenseRank;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Rank;
import org.apache.spark.sql.catalyst.expressions.RowNumber;

/** How rows that tie are numbered. */
enum RankKind {
  ROW_NUMBER,
  RANK,
  DENSE_RANK;

  static Optional<RankKind> of(Expression function) {
    if (function instanceof RowNumber) {
      return Optional.of(ROW_NUMBER);
    }
    return function instanceof Rank
        ? Optional.of(RANK)
        : function instanceof DenseRank ? Optional.of(DENSE_RANK) : Optional.empty();
  }

  /** The number of a row, from that of the row before it, or 0, and its place from 1. */
  int next(int previous, int place, boolean isTie) {
    if (this == ROW_NUMBER) {
      return place;
    }
    return isTie ? previous : this == RANK ? place : previous + 1;
  }
}
