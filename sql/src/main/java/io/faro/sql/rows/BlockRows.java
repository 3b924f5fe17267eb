package io.faro.sql.rows;

import io.faro.spark.compat.SparkInternals;
import java.util.NoSuchElementException;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * The bridge between blocks and Spark's iterators of rows. A row is valid until the next is asked
 * for.
 */
public final class BlockRows extends scala.collection.AbstractIterator<InternalRow> {
  private final RowSource source;
  private final RowBlock block = new RowBlock();
  private final UnsafeRow row;
  private int next;

  public BlockRows(RowSource source, int fields) {
    this.source = new RowsBeforeErrors(source);
    row = new UnsafeRow(fields);
  }

  /** One of Faro's operators hands its blocks to the next as they are. */
  public static RowSource blocksOf(scala.collection.Iterator<InternalRow> rows) {
    if (rows instanceof BlockRows own && own.block.size() == 0) {
      return own.source;
    }
    return new RowsBeforeErrors(
        new RowSource() {
          private boolean hasEnded;

          @Override
          public boolean addTo(RowBlock block) {
            while (!hasEnded && !block.isFull()) {
              hasEnded = !rows.hasNext();
              if (!hasEnded) {
                block.add((UnsafeRow) rows.next());
              }
            }
            return block.size() > 0;
          }
        });
  }

  @Override
  public boolean hasNext() {
    if (next < block.size()) {
      return true;
    }
    next = 0;
    return source.refill(block);
  }

  @Override
  public UnsafeRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    int at = block.row(next++);
    row.pointTo(block.words(), Words.offset(at), Long.BYTES * RowBlock.length(block.words(), at));
    return row;
  }

  /** A limit may never ask for the row that fails, so the rows before it come first. */
  private static final class RowsBeforeErrors implements RowSource {
    private final RowSource source;
    private @Nullable Exception error;

    RowsBeforeErrors(RowSource source) {
      this.source = source;
    }

    @Override
    public boolean addTo(RowBlock block) {
      if (error != null) {
        throw SparkInternals.raise(error);
      }
      try {
        return source.addTo(block);
      } catch (Exception e) { // Scala throws checked exceptions without declaring them.
        if (block.size() == 0 || !(e instanceof SparkThrowable)) {
          throw e;
        }
        error = e;
        return true;
      }
    }
  }
}
