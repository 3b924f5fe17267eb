package io.faro.shuffle.combine;

import java.util.Objects;
import org.jspecify.annotations.Nullable;
import scala.runtime.BoxesRunTime;
import scala.runtime.Statics;

/** When two keys are the same. Spark's two ways of combining differ in this. */
public enum KeyEquality {
  /** As in Spark's aggregating map: by {@code equals}. */
  JAVA,

  /** As in Spark's sorter: by Scala's {@code ==}, for which 0.0 is -0.0, and 1 is 1L. */
  SCALA;

  int hash(@Nullable Object key) {
    return this == JAVA ? Objects.hashCode(key) : Statics.anyHash(key);
  }

  boolean same(@Nullable Object key, @Nullable Object other) {
    return this == JAVA ? Objects.equals(key, other) : BoxesRunTime.equals(key, other);
  }
}
