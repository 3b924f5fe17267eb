package io.faro.shuffle.metrics;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** A value for each {@link Counter}. Transport threads may add to a task's. Thread-safe. */
public final class Counters {
  private static final Counter[] ALL = Counter.values();

  private final long[] values = new long[ALL.length];

  @SuppressWarnings("EnumOrdinal") // Both ends of a report run the same jar.
  public synchronized void add(Counter counter, long amount) {
    values[counter.ordinal()] += amount;
  }

  /** For a counter of tasks, which several of a task's readers may set. */
  @SuppressWarnings("EnumOrdinal")
  public synchronized void setToOne(Counter counter) {
    values[counter.ordinal()] = 1;
  }

  @SuppressWarnings("EnumOrdinal")
  public synchronized long get(Counter counter) {
    return values[counter.ordinal()];
  }

  public synchronized long[] toArray() {
    return values.clone();
  }

  public synchronized void addAll(long[] others) {
    for (int i = 0; i < values.length; i++) {
      values[i] += others[i];
    }
  }

  public synchronized Map<String, Long> byName() {
    Map<String, Long> named = new LinkedHashMap<>();
    for (int i = 0; i < values.length; i++) {
      named.put(ALL[i].publicName(), values[i]);
    }
    return Collections.unmodifiableMap(named);
  }
}
