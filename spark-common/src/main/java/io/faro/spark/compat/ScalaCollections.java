package io.faro.spark.compat;

import java.util.ArrayList;
import java.util.List;
import scala.collection.AbstractIterator;

/** Scala's collections, through calls that link the same in 2.12 and 2.13. */
public final class ScalaCollections {
  private ScalaCollections() {}

  public static <T> scala.collection.Iterator<T> iterator(java.util.Iterator<T> elements) {
    return new AbstractIterator<T>() {
      @Override
      public boolean hasNext() {
        return elements.hasNext();
      }

      @Override
      public T next() {
        return elements.next();
      }
    };
  }

  public static <T> scala.collection.Seq<T> seq(List<T> elements) {
    return iterator(elements.iterator()).toVector();
  }

  public static <T> List<T> list(scala.collection.Iterator<T> elements) {
    List<T> list = new ArrayList<>();
    while (elements.hasNext()) {
      list.add(elements.next());
    }
    return list;
  }

  /** For Scala's covariance, which Java cannot see. */
  @SuppressWarnings("unchecked")
  public static <T> scala.collection.Iterator<T> cast(scala.collection.Iterator<?> elements) {
    return (scala.collection.Iterator<T>) elements;
  }
}
