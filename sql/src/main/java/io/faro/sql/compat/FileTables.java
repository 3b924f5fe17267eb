package io.faro.sql.compat;

import java.util.List;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;
import org.apache.spark.sql.types.StructType;

/** What Spark knows about the files of a table. */
public final class FileTables {

  private FileTables() {}

  /** Empty unless the node is a scan of files. */
  public static Optional<FileIndex> listing(LogicalPlan node) {
    return node instanceof LogicalRelation table
            && table.relation() instanceof HadoopFsRelation files
        ? Optional.of(files.location())
        : Optional.empty();
  }

  /** The same scan of files, with another listing. */
  public static LogicalPlan withListing(LogicalPlan scan, FileIndex listing) {
    HadoopFsRelation files = (HadoopFsRelation) ((LogicalRelation) scan).relation();
    return Reflection.withField(
        scan,
        0,
        new HadoopFsRelation(
            listing,
            files.partitionSchema(),
            files.dataSchema(),
            files.bucketSpec(),
            files.fileFormat(),
            files.options(),
            files.sparkSession()));
  }

  public static List<Path> rootPaths(FileIndex listing) {
    return Reflection.list(FileIndex.class, listing, "rootPaths");
  }

  /** The last part of the table's path, or of the first if it has several. */
  public static Optional<String> folderName(HadoopFsRelation files) {
    return rootPaths(files.location()).stream().findFirst().map(Path::getName);
  }

  /** Zero unless Spark has listed them already. */
  public static int fileCount(HadoopFsRelation files) {
    return files.location() instanceof PartitioningAwareFileIndex listing
        ? ((scala.collection.Seq<?>)
                Reflection.call(PartitioningAwareFileIndex.class, listing, "allFiles"))
            .size()
        : 0;
  }

  /** Whether an expression reads only partition columns, so that it holds for whole files. */
  public static boolean readsOnlyPartitions(Expression expression, HadoopFsRelation files) {
    return readsOnly(expression, files.partitionSchema());
  }

  public static boolean readsOnly(Expression expression, StructType schema) {
    List<String> columns = List.of(schema.fieldNames());
    return !expression.exists(
        part -> part instanceof Attribute column && !columns.contains(column.name()));
  }
}
