package io.faro.spark.compat;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.serializer.KryoSerializerInstance;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleManager;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.collection.OpenHashSet;
import scala.PartialFunction;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/** Calls whose signatures differ between Spark's versions, and fields that it keeps private. */
public final class SparkInternals {
  public static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);

  static final String MAP_IDS_FIELD = "taskIdMapsForShuffle";
  static final String KRYO_UNSAFE_FIELD = "useUnsafe";

  /** Loaded on first use, after {@link SparkLinkage} has found all of them. */
  private static final class Members {
    static final Field MAP_IDS = field(SortShuffleManager.class, MAP_IDS_FIELD);
    static final Field KRYO_UNSAFE = field(KryoSerializerInstance.class, KRYO_UNSAFE_FIELD);
    static final Method NEW_MAP_STATUS = findMapStatusFactory();
  }

  private SparkInternals() {}

  static Method findMapStatusFactory() {
    List<Class<?>> newest = List.of(BlockManagerId.class, long[].class, long.class, long.class);
    List<Class<?>> wanted = RowChecksums.SUPPORTED ? newest : newest.subList(0, 3);
    try {
      return org.apache.spark.scheduler.MapStatus$.class.getMethod(
          "apply", wanted.toArray(Class<?>[]::new));
    } catch (NoSuchMethodException e) {
      throw new IllegalStateException("There is no method " + e.getMessage(), e);
    }
  }

  /** From Spark 4 on, a reader that both combines and sorts does both in Spark's sorter. */
  public static boolean combinesInSorter() {
    return isAtLeastSpark4();
  }

  /** Spark 3.5 makes its shuffle manager before there is a SparkEnv. */
  public static boolean makesShuffleManagerAfterEnv() {
    return isAtLeastSpark4();
  }

  public static boolean isAtLeastSpark4() {
    return !org.apache.spark.package$.MODULE$.SPARK_VERSION().startsWith("3.");
  }

  @SuppressWarnings("unchecked")
  public static <K, V, C> ShuffleDependency<K, V, C> dependency(ShuffleHandle handle) {
    return ((BaseShuffleHandle<K, V, C>) handle).dependency();
  }

  /** Without this, Spark never removes the map's files. */
  @SuppressWarnings("unchecked")
  public static void recordMapId(SortShuffleManager manager, int shuffleId, long mapId) {
    OpenHashSet<Object> mapIds =
        ((Map<Object, OpenHashSet<Object>>) read(Members.MAP_IDS, manager))
            .computeIfAbsent(
                shuffleId, id -> new OpenHashSet<>(16, ClassTag$.MODULE$.apply(long.class)));
    synchronized (mapIds) {
      mapIds.add(mapId);
    }
  }

  /** Spark before 4.1 has no place for {@code rowChecksum}. */
  public static MapStatus mapStatus(
      BlockManagerId location, long[] lengths, long mapId, long rowChecksum) {
    Object[] arguments = {location, lengths, mapId, rowChecksum};
    return (MapStatus)
        call(
            Members.NEW_MAP_STATUS,
            org.apache.spark.scheduler.MapStatus$.MODULE$,
            Arrays.copyOf(arguments, Members.NEW_MAP_STATUS.getParameterCount()));
  }

  @SuppressWarnings("deprecation") // What replaces it is new in Spark 4.3.
  public static ShuffleManager shuffleManager(SparkEnv env) {
    return env.shuffleManager();
  }

  /** Empty unless the manager keeps its outputs in Spark's own data and index files. */
  public static Optional<IndexShuffleBlockResolver> indexResolver(ShuffleManager manager) {
    try {
      // The interface that declares it differs between versions.
      Object resolver = manager.getClass().getMethod("shuffleBlockResolver").invoke(manager);
      // A subclass may put blocks elsewhere than its index says.
      return resolver != null && resolver.getClass() == IndexShuffleBlockResolver.class
          ? Optional.of((IndexShuffleBlockResolver) resolver)
          : Optional.empty();
    } catch (ReflectiveOperationException | LinkageError e) {
      return Optional.empty(); // The managers of remote shuffle services have no resolver.
    }
  }

  public static boolean usesUnsafeStreams(KryoSerializerInstance instance) {
    return (Boolean) read(Members.KRYO_UNSAFE, instance);
  }

  /** Throws a checked exception without declaring it, as Spark's own Scala code does. */
  public static RuntimeException raise(Throwable failure) {
    Platform.throwException(failure);
    return new IllegalStateException(failure);
  }

  static Field field(Class<?> type, String name) {
    try {
      Field field = type.getDeclaredField(name);
      field.setAccessible(true);
      return field;
    } catch (NoSuchFieldException e) {
      throw unsupported(e);
    }
  }

  public static Object read(Field field, Object target) {
    try {
      return field.get(target);
    } catch (IllegalAccessException e) {
      throw unsupported(e);
    }
  }

  public static Object call(Method method, Object target, Object... arguments) {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw raise(requireNonNull(e.getCause()));
    } catch (IllegalAccessException e) {
      throw unsupported(e);
    }
  }

  private static IllegalStateException unsupported(Exception cause) {
    return new IllegalStateException(
        "Faro does not support this version of Spark; set spark.faro.mode=off", cause);
  }

  /** What an RPC endpoint does with each of its messages. */
  public static PartialFunction<Object, BoxedUnit> handler(Consumer<Object> action) {
    return new AbstractPartialFunction<Object, BoxedUnit>() {
      @Override
      public boolean isDefinedAt(Object message) {
        return true;
      }

      @Override
      public BoxedUnit apply(Object message) {
        action.accept(message);
        return BoxedUnit.UNIT;
      }
    };
  }
}
