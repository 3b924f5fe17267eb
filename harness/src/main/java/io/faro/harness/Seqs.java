package io.faro.harness;

import java.util.ArrayList;
import java.util.List;

/** Reads a Scala sequence from a method whose return type differs between Scala's versions. */
final class Seqs {
  private Seqs() {}

  static <T> List<T> of(Object target, String method, Class<T> type) {
    List<T> elements = new ArrayList<>();
    try {
      ((scala.collection.Seq<?>) target.getClass().getMethod(method).invoke(target))
          .foreach(each -> elements.add(type.cast(each)));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
    return elements;
  }
}
