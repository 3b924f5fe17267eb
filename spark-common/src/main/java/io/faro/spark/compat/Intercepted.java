package io.faro.spark.compat;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Modifier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javassist.util.proxy.Proxy;
import javassist.util.proxy.ProxyFactory;
import org.apache.spark.SparkConf;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for one of Spark's objects, and passes every call on to it. The class is made at run
 * time, because constructors and return types differ between Spark's versions.
 */
public final class Intercepted {
  /** Sees each call of a public method. {@code original} makes that call. */
  public interface Interceptor {
    @Nullable Object call(String method, Object[] arguments, Supplier<@Nullable Object> original);
  }

  private Intercepted() {}

  public static boolean is(Object candidate) {
    return candidate instanceof Proxy;
  }

  /**
   * The stand-in's own state is never used, so its constructor gets only zeros and a configuration.
   */
  public static <T> T of(Class<T> type, T target, Interceptor interceptor) {
    ProxyFactory factory = new ProxyFactory();
    factory.setSuperclass(type);
    factory.setUseWriteReplace(false);
    factory.setFilter(
        method ->
            Modifier.isPublic(method.getModifiers()) && method.getDeclaringClass() != Object.class);
    try {
      Constructor<?> constructor =
          factory.createClass(MethodHandles.privateLookupIn(type, MethodHandles.lookup()))
              .getConstructors()[0];
      Proxy standIn =
          (Proxy)
              constructor.newInstance(
                  Stream.of(constructor.getParameterTypes()).map(Intercepted::filler).toArray());
      standIn.setHandler(
          (self, method, inherited, arguments) ->
              interceptor.call(
                  method.getName(),
                  arguments,
                  () -> SparkInternals.call(method, target, arguments)));
      return type.cast(standIn);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(SparkLinkage.describe(e), e);
    }
  }

  private static @Nullable Object filler(Class<?> type) {
    return type == SparkConf.class
        ? new SparkConf(false)
        : Array.get(Array.newInstance(type, 1), 0);
  }
}
