package io.faro.sql.joinfilter.keys;

import java.io.Serializable;
import java.util.function.BooleanSupplier;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * One task's use of a filter. If it may pause, it lets rows pass untested after a stretch in which
 * it dropped few. It then tries again, because a table that is sorted by the key passes rows in
 * runs.
 *
 * <p>Generated code calls it through the JDK's interfaces, so that Spark's compiler need not find
 * Faro's classes.
 */
public final class KeyProbe implements BooleanSupplier, LongPredicate, Serializable {
  private static final long serialVersionUID = 1;

  /** The fuzzer shortens trials, so that its small tables meet pauses too. */
  static final int TRIAL_ROWS = Integer.getInteger("faro.sql.trialRows", 4096);

  static final int PAUSE_ROWS = 15 * TRIAL_ROWS;
  private static final int LEAST_DROPPED_IN_TRIAL = Math.max(1, TRIAL_ROWS / 16);

  /** Which rows must be tested. */
  public enum Mode {
    MAY_PAUSE,
    /** As before, and a task's first row always passes, so that no shuffle becomes empty. */
    KEEPS_A_ROW,
    NEVER_PAUSES
  }

  private final KeySupplier keys;
  private final boolean mayPause;
  private final boolean passesNull;
  private transient @Nullable KeyFilter filter;
  private int tested;
  private int passed;
  private int pausedFor;

  /** It holds the keys only from its first test on, which on the driver may never come. */
  public KeyProbe(KeySupplier keys, Mode mode) {
    this.keys = keys;
    mayPause = mode != Mode.NEVER_PAUSES;
    pausedFor = mode == Mode.KEEPS_A_ROW ? 1 : 0;
    passesNull = keys.load().containsNull();
  }

  /** Whether the next row is to be tested. Call it once for each row. */
  @Override
  public boolean getAsBoolean() {
    if (pausedFor == 0) {
      return true;
    }
    pausedFor--;
    return false;
  }

  @Override
  public boolean test(long key) {
    if (filter == null) {
      filter = keys.load();
    }
    boolean passes = filter.mightContain(key);
    passed += passes ? 1 : 0;
    if (++tested == TRIAL_ROWS) {
      pausedFor = mayPause && tested - passed < LEAST_DROPPED_IN_TRIAL ? PAUSE_ROWS : 0;
      tested = 0;
      passed = 0;
    }
    return passes;
  }

  public boolean passesNull() {
    return passesNull;
  }
}
