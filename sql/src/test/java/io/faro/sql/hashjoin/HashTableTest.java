package io.faro.sql.hashjoin;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.spark.compat.ScalaCollections;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.sql.execution.joins.HashedRelation$;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

class HashTableTest {
  private static final long PAGE = 1 << 20;

  @Test
  void sparksTablesFitInThePeakHoweverWideSomeRowsAre() {
    SplittableRandom random = new SplittableRandom(1);
    UnsafeProjection toRow =
        UnsafeProjection.create(new DataType[] {DataTypes.LongType, DataTypes.BinaryType});
    for (int round = 0; round < 90; round++) {
      int width = 1 << random.nextInt(22);
      int stride = random.nextInt(9);
      int count = random.nextInt(1, Math.min(70_000, (16 << 20) / width));
      int giant = round % 3 == 0 ? random.nextInt(count) : -1;
      List<InternalRow> rows = new ArrayList<>();
      long bytes = 0;
      for (int i = 0; i < count; i++) {
        byte[] value =
            new byte[i == giant ? random.nextInt(9 << 20) : random.nextInt(width / 2, width + 1)];
        UnsafeRow row =
            toRow.apply(new GenericInternalRow(new Object[] {(long) i * stride, value})).copy();
        bytes += row.getSizeInBytes();
        rows.add(row);
      }
      List<Expression> keys =
          Collections.nCopies(1 + round % 2, new BoundReference(0, DataTypes.LongType, false));
      long peak = new HashTable(count, bytes, 24L * count, keys.size() == 1, false).peakBytes(PAGE);
      var memory =
          new org.apache.spark.memory.UnifiedMemoryManager(
              new SparkConf(false).set("spark.buffer.pageSize", "" + PAGE), peak, 0, 1);
      HashedRelation table =
          HashedRelation$.MODULE$.apply(
              ScalaCollections.iterator(rows.iterator()),
              ScalaCollections.iterator(keys.iterator()).toList(),
              64,
              new org.apache.spark.memory.TaskMemoryManager(memory, 0),
              false,
              false,
              false);
      assertThat(memory.executionMemoryUsed()).as("round %d", round).isBetween(peak / 10, peak);
      table.close();
    }
  }
}
