package io.faro.sql.plan;

import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Join;

/** What each type of join does with the rows of a child, whose index is 0 or 1. */
public final class JoinSides {
  private JoinSides() {}

  /** Whether every row of the result comes from a row of each child. */
  public static boolean keepsOnlyMatches(Join join) {
    return join.joinType() instanceof InnerLike || join.joinType() instanceof LeftSemi$;
  }

  /**
   * Whether this child's rows go on with or without a partner, while those of the other child only
   * decide how.
   */
  public static boolean isOuterSide(Join join, int child) {
    JoinType type = join.joinType();
    return child == 0
        ? type instanceof LeftOuter$ || type instanceof LeftAnti$ || type instanceof ExistenceJoin
        : type instanceof RightOuter$;
  }

  /** Whether the right child only decides if a left row has a partner. */
  public static boolean stopsAtFirstMatch(JoinType type) {
    return type instanceof LeftSemi$ || type instanceof LeftAnti$ || type instanceof ExistenceJoin;
  }

  /**
   * Whether two equal rows of this child give the result twice what one gives. A scalar subquery's
   * join fails on them.
   */
  public static boolean repeatsItsMatches(Join join, int child) {
    JoinType type = join.joinType();
    return type instanceof InnerLike
        || type instanceof LeftOuter$
        || type instanceof RightOuter$
        || type instanceof FullOuter$
        || (child == 0 && stopsAtFirstMatch(type));
  }

  /** Whether this child's rows without a partner have no effect on the result. */
  public static boolean ignoresUnmatched(Join join, int child) {
    return keepsOnlyMatches(join) || isOuterSide(join, 1 - child);
  }
}
