package io.faro.sql.compat;

import static java.util.Objects.requireNonNull;

import io.faro.spark.compat.ScalaCollections;
import io.faro.spark.compat.SparkInternals;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Calls members by name. Any member that names a {@code Seq} needs this, because that is another
 * class in Scala 2.12 than in 2.13.
 */
final class Reflection {
  private Reflection() {}

  static Method method(Class<?> owner, String name, int parameterCount) {
    return Arrays.stream(owner.getDeclaredMethods())
        .filter(method -> method.getName().equals(name))
        .filter(method -> method.getParameterCount() == parameterCount && !method.isBridge())
        .findFirst()
        .orElseThrow(() -> new NoSuchMethodError(owner.getName() + "." + name));
  }

  /** Lists among the arguments become Scala's. */
  static Object call(Method method, @Nullable Object target, @Nullable Object... arguments) {
    try {
      return method.invoke(target, toScala(arguments));
    } catch (InvocationTargetException e) {
      throw SparkInternals.raise(requireNonNull(e.getCause()));
    } catch (IllegalAccessException e) {
      throw new LinkageError(method.toString(), e);
    }
  }

  /** Calls a method that returns a {@code Seq}. */
  @SuppressWarnings("unchecked")
  static <T> List<T> list(Method method, Object target, Object... arguments) {
    return list((scala.collection.Seq<T>) call(method, target, arguments));
  }

  static <T> List<T> list(scala.collection.Seq<T> seq) {
    List<T> elements = new ArrayList<>();
    seq.foreach(elements::add);
    return elements;
  }

  /**
   * Makes a case class. Parameters after the given ones, which versions add, get their defaults.
   */
  static <T> T create(Class<T> type, Object... given) {
    try {
      Constructor<?> primary =
          Collections.max(
              List.of(type.getConstructors()),
              Comparator.comparingInt(Constructor::getParameterCount));
      Object[] arguments = Arrays.copyOf(toScala(given), primary.getParameterCount());
      for (int i = given.length; i < arguments.length; i++) {
        arguments[i] = type.getDeclaredMethod("$lessinit$greater$default$" + (i + 1)).invoke(null);
      }
      return type.cast(primary.newInstance(arguments));
    } catch (InvocationTargetException e) {
      throw SparkInternals.raise(requireNonNull(e.getCause()));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Cannot make a " + type.getName(), e);
    }
  }

  static <T> scala.collection.immutable.List<T> seq(List<T> elements) {
    return ScalaCollections.iterator(elements.iterator()).toList();
  }

  private static Object[] toScala(@Nullable Object[] arguments) {
    return Arrays.stream(arguments)
        .map(argument -> argument instanceof List<?> elements ? seq(elements) : argument)
        .toArray();
  }
}
