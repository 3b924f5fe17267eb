package io.faro.sql.compat;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What Scala writes for a case class, and what Spark needs of every tree node. Spark copies a node
 * by passing its fields to a public constructor.
 *
 * <p>Faro's nodes cannot extend Spark's unary and binary ones, whose signatures Java rejects. The
 * classes here stand in for those. They declare each method that names a {@code Seq} twice: with
 * Scala 2.13's class, and with Scala 2.12's.
 */
public interface CaseClass<T> extends scala.Product, Serializable {
  /** The constructor's arguments. */
  List<Object> fields();

  /** With this return type of Scala 2.12's here, the compiler adds both to an implementation. */
  scala.collection.Seq<T> children();

  @Override
  default int productArity() {
    return fields().size();
  }

  @Override
  default Object productElement(int index) {
    return fields().get(index);
  }

  @Override
  default boolean canEqual(Object other) {
    return getClass().isInstance(other);
  }

  default boolean hasFieldsOf(@Nullable Object other) {
    return other instanceof CaseClass<?> node && canEqual(node) && fields().equals(node.fields());
  }
}
