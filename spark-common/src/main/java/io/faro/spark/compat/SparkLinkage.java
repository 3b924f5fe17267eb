package io.faro.spark.compat;

import java.io.File;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.MapOutputTracker;
import org.apache.spark.TaskContext;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.serializer.KryoSerializerInstance;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.DiskBlockObjectWriter;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.util.Clock;
import scala.Option;
import scala.collection.Iterator;

/**
 * Checks at the start that this build of Spark has the private members on which Faro's tasks rely.
 * Vendors change those, and a task must not be the first to find out.
 */
public final class SparkLinkage {
  private SparkLinkage() {}

  /** What differs, if anything does. */
  public static Optional<String> mismatch() {
    try {
      checkReflectedMembers();
      checkCalls();
      return Optional.empty();
    } catch (ReflectiveOperationException | LinkageError | RuntimeException e) {
      return Optional.of(describe(e));
    }
  }

  public static String describe(Throwable difference) {
    return "this build of Spark differs from those that Faro knows: " + difference;
  }

  private static void checkReflectedMembers() throws ReflectiveOperationException {
    checkField(SortShuffleManager.class, SparkInternals.MAP_IDS_FIELD, Map.class);
    checkField(KryoSerializerInstance.class, SparkInternals.KRYO_UNSAFE_FIELD, boolean.class);
    var unused = SparkInternals.findMapStatusFactory();
    ClassLoader loader = SparkLinkage.class.getClassLoader();
    Class<?> rows;
    try {
      rows = Class.forName(RowSerializerFields.SERIALIZER, false, loader);
    } catch (ClassNotFoundException e) {
      return; // Without Spark SQL there are no rows.
    }
    checkField(rows, RowSerializerFields.COUNT_FIELD, int.class);
    checkField(
        rows,
        RowSerializerFields.DATA_SIZE_FIELD,
        Class.forName("org.apache.spark.sql.execution.metric.SQLMetric", false, loader));
  }

  private static void checkField(Class<?> owner, String name, Class<?> type)
      throws NoSuchFieldException {
    try {
      if (type.isAssignableFrom(owner.getDeclaredField(name).getType())) {
        return;
      }
    } catch (NoSuchFieldException e) {
      // The JDK's message does not name the class.
    }
    throw new NoSuchFieldException(owner.getName() + "." + name + " of type " + type.getName());
  }

  private static void checkCalls() throws ReflectiveOperationException {
    Class<?> resolver = IndexShuffleBlockResolver.class;
    checkMethod(resolver, "createTempFile", File.class, File.class);
    checkMethod(resolver, "getDataFile", File.class, int.class, long.class, Option.class);
    checkMethod(resolver, "getIndexFile", File.class, int.class, long.class, Option.class);
    checkMethod(
        resolver, "getChecksumFile", File.class, int.class, long.class, String.class, Option.class);
    checkMethod(
        resolver,
        "writeMetadataFileAndCommit",
        void.class,
        int.class,
        long.class,
        long[].class,
        long[].class,
        File.class);
    checkMethod(
        MapOutputTracker.class,
        "getMapSizesByExecutorId",
        Iterator.class,
        int.class,
        int.class,
        int.class,
        int.class,
        int.class);
    checkMethod(
        BlockManager.class,
        "getDiskWriter",
        DiskBlockObjectWriter.class,
        BlockId.class,
        File.class,
        SerializerInstance.class,
        int.class,
        ShuffleWriteMetricsReporter.class);
    Class<?> kryo = com.esotericsoftware.kryo.Kryo.class;
    checkMethod(KryoSerializerInstance.class, "borrowKryo", kryo);
    checkMethod(KryoSerializerInstance.class, "releaseKryo", void.class, kryo);
    var unused =
        ShuffleBlockFetcherIterator.class.getConstructor(
            TaskContext.class,
            BlockStoreClient.class,
            BlockManager.class,
            MapOutputTracker.class,
            Iterator.class,
            scala.Function2.class,
            long.class,
            int.class,
            int.class,
            long.class,
            int.class,
            boolean.class,
            boolean.class,
            boolean.class,
            String.class,
            ShuffleReadMetricsReporter.class,
            boolean.class,
            Clock.class);
  }

  private static void checkMethod(
      Class<?> owner, String name, Class<?> result, Class<?>... parameters)
      throws ReflectiveOperationException {
    var unused =
        MethodHandles.lookup().findVirtual(owner, name, MethodType.methodType(result, parameters));
  }
}
