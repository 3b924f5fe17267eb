package io.faro.spark.ui;

import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;

/**
 * Another module's part of Faro's tab, with figures for each stage. The module lists it in {@code
 * META-INF/services}. Its figures come from accumulators, so event logs have them too.
 */
public interface TabSection {
  /** Only accumulators whose names start with this are passed on. */
  String ACCUMULATOR_PREFIX = "faro.";

  /** The key of its figures in a History Server's store, which must therefore never change. */
  String storedName();

  /** From a finished stage's accumulators, by name. Empty if the stage has nothing to show. */
  List<Long> figuresOf(Map<String, String> accumulators);

  Html render(int stageId, List<Long> figures);

  static List<TabSection> all() {
    return ServiceLoader.load(TabSection.class, TabSection.class.getClassLoader()).stream()
        .map(ServiceLoader.Provider::get)
        .toList();
  }
}
