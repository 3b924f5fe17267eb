package io.faro.sql.compat;

import java.io.Serializable;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;

/**
 * What Spark needs of every tree node, and what Scala writes for a case class. Faro's nodes give
 * only their {@link #fields}, and Spark copies one by passing those to its public constructor.
 *
 * <p>They cannot extend Spark's unary and binary nodes, whose signatures Java rejects. The {@code
 * Base} classes stand in for those. A method that names a {@code Seq} has another descriptor in
 * Scala 2.12 than in 2.13, so only those classes override one, and they declare both.
 */
public interface OwnNode<T extends TreeNode<T>> extends scala.Product, Serializable {
  /** The constructor's arguments. Those of the node's own kind are its children. */
  List<Object> fields();

  /** With this return type of Scala 2.12's here, the compiler adds both to an implementation. */
  scala.collection.Seq<T> children();

  T makeCopy(Object[] fields);

  private boolean isChild(@Nullable Object field) {
    return this instanceof Expression ? field instanceof Expression : field instanceof SparkPlan;
  }

  @SuppressWarnings("unchecked")
  default scala.collection.immutable.Seq<T> childFields() {
    return Reflection.seq((List<T>) (List<?>) fields().stream().filter(this::isChild).toList());
  }

  default T withChildFields(scala.collection.Seq<T> children) {
    scala.collection.Iterator<T> next = children.iterator();
    return makeCopy(fields().stream().map(field -> isChild(field) ? next.next() : field).toArray());
  }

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
    return other instanceof OwnNode<?> node && canEqual(node) && fields().equals(node.fields());
  }

  /** Throws if this build of Spark expects a method that one of Faro's classes lacks. */
  static void checkComplete(Class<?> type) {
    for (Method method : type.getMethods()) {
      if (Modifier.isAbstract(method.getModifiers())) {
        throw new AbstractMethodError(type.getName() + " lacks " + method);
      }
    }
  }
}
