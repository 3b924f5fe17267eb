package io.faro.soak.shuffle;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What came of one job.
 *
 * @param limits the last that stock Spark ran under
 * @param faro null if stock Spark never passed
 * @param raisedAfter stock's failures, in order
 * @param unstable whether stock gave two answers, so that none was compared
 */
record Verdict(
    Limits limits,
    Attempt stock,
    @Nullable Attempt faro,
    List<String> raisedAfter,
    boolean unstable,
    List<Finding> findings) {
  record Finding(Type type, String detail) {}

  enum Type {
    WRONG_ANSWER,
    FAILURE,
    HANG,
    RSS,
    SLOW
  }
}
