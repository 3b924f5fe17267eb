package io.faro.sql.compat;

import com.esotericsoftware.kryo.Kryo;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import org.objenesis.strategy.StdInstantiatorStrategy;
import scala.Option;

/**
 * A table's listing that stops changing when the first scan asks for its files. That is as late as
 * Spark itself looks, so a query still sees what was inserted between its planning and its start.
 */
public final class PinnedFileIndex implements FileIndex, Scala212.Listing {

  private final FileIndex live;
  private @Nullable FileIndex snapshot;

  public PinnedFileIndex(FileIndex live) {
    this.live = live;
  }

  public FileIndex live() {
    return live;
  }

  /** A refresh replaces a listing's maps and does not change them, so a shallow copy keeps them. */
  private synchronized FileIndex snapshot() {
    if (snapshot == null) {
      Kryo copier = new Kryo();
      copier.setInstantiatorStrategy(new StdInstantiatorStrategy());
      snapshot = copier.copyShallow(live);
    }
    return snapshot;
  }

  @Override
  public scala.collection.immutable.Seq<PartitionDirectory> listFiles(
      scala.collection.immutable.Seq<Expression> partitionFilters,
      scala.collection.immutable.Seq<Expression> dataFilters) {
    return Reflection.seq(
        Reflection.list(FileIndex.class, snapshot(), "listFiles", partitionFilters, dataFilters));
  }

  public scala.collection.Seq<PartitionDirectory> listFiles(
      scala.collection.Seq<Expression> partitionFilters,
      scala.collection.Seq<Expression> dataFilters) {
    return Reflection.seq(
        Reflection.list(FileIndex.class, snapshot(), "listFiles", partitionFilters, dataFilters));
  }

  @Override
  public scala.collection.immutable.Seq<Path> rootPaths() {
    return Reflection.seq(FileTables.rootPaths(live));
  }

  @Override
  public String[] inputFiles() {
    return live.inputFiles();
  }

  @Override
  public void refresh() {
    live.refresh();
  }

  @Override
  public long sizeInBytes() {
    return live.sizeInBytes();
  }

  @Override
  public StructType partitionSchema() {
    return live.partitionSchema();
  }

  @Override
  public Option<Object> metadataOpsTimeNs() {
    return live.metadataOpsTimeNs();
  }

  @Override
  public String toString() {
    return live.toString();
  }
}
