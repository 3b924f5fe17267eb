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
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.jspecify.annotations.Nullable;

/**
 * Calls members by name. Any member that names a {@code Seq} needs this, because that is another
 * class in Scala 2.12 than in 2.13.
 */
final class Reflection {
  private Reflection() {}

  private static final ClassValue<Map<String, List<Method>>> METHODS =
      new ClassValue<>() {
        @Override
        protected Map<String, List<Method>> computeValue(Class<?> type) {
          return Stream.of(type.getDeclaredMethods())
              .filter(method -> !method.isBridge())
              .collect(Collectors.groupingBy(Method::getName));
        }
      };

  /** Calls a method that {@code owner} declares. Lists among the arguments become Scala's. */
  static Object call(Class<?> owner, Object target, String name, @Nullable Object... arguments) {
    for (Method method : METHODS.get(owner).getOrDefault(name, List.of())) {
      if (method.getParameterCount() == arguments.length) {
        return SparkInternals.call(method, target, toScala(arguments));
      }
    }
    throw new NoSuchMethodError(owner.getName() + "." + name);
  }

  /** Calls a method that returns a {@code Seq}. */
  @SuppressWarnings("unchecked")
  static <T> List<T> list(Class<?> owner, Object target, String name, Object... arguments) {
    return list((scala.collection.Seq<T>) call(owner, target, name, arguments));
  }

  static <T> List<T> list(scala.collection.Seq<T> seq) {
    List<T> elements = new ArrayList<>();
    seq.foreach(elements::add);
    return elements;
  }

  /** Makes a case class. Further parameters, which versions add, get their defaults. */
  static <T> T create(Class<T> type, Object... given) {
    try {
      Constructor<?> primary =
          Collections.max(
              List.of(type.getConstructors()),
              Comparator.comparingInt(Constructor::getParameterCount));
      Object[] arguments = Arrays.copyOf(toScala(given), primary.getParameterCount());
      for (int i = given.length; i < arguments.length; i++) {
        // The default of a second list of parameters takes the first list's arguments.
        Method initial =
            METHODS
                .get(type)
                .getOrDefault("$lessinit$greater$default$" + (i + 1), List.of())
                .stream()
                .findFirst()
                .orElseThrow(NoSuchMethodException::new);
        arguments[i] = initial.invoke(null, Arrays.copyOf(arguments, initial.getParameterCount()));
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
        .map(
            argument ->
                argument instanceof List<?> elements
                    ? seq(Arrays.asList(toScala(elements.toArray())))
                    : argument)
        .toArray();
  }

  /** A copy of a node, with another value in one of its constructor's places. */
  static <T extends TreeNode<T>> T withField(T node, int index, Object value) {
    Object[] fields =
        IntStream.range(0, node.productArity()).mapToObj(node::productElement).toArray();
    fields[index] = toScala(new Object[] {value})[0];
    return node.makeCopy(fields);
  }
}
