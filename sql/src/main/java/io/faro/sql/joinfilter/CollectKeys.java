package io.faro.sql.joinfilter;

import io.faro.sql.compat.BaseAggregate;
import io.faro.sql.joinfilter.keys.KeyCollector;
import io.faro.sql.joinfilter.keys.KeyFilter;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * Aggregates an integer column into the bytes of a {@link KeyFilter}. The result is null if there
 * are too many keys, which lets every row pass.
 */
public final class CollectKeys extends BaseAggregate<KeyCollector> {
  private static final long serialVersionUID = 1;

  private final Expression key;
  private final int maxBytes;
  private final int bufferOffset;
  private final int inputOffset;

  public CollectKeys(Expression key, int maxBytes, int bufferOffset, int inputOffset) {
    this.key = key;
    this.maxBytes = maxBytes;
    this.bufferOffset = bufferOffset;
    this.inputOffset = inputOffset;
  }

  @Override
  public KeyCollector createAggregationBuffer() {
    return new KeyCollector(maxBytes);
  }

  @Override
  public KeyCollector update(KeyCollector keys, InternalRow row) {
    TaskContext.get()
        .killTaskIfInterrupted(); // Spark's range does not, when it is read row by row.
    if (key.eval(row) instanceof Number value) {
      keys.add(value.longValue());
    } else {
      keys.addNull();
    }
    return keys;
  }

  @Override
  public KeyCollector merge(KeyCollector keys, KeyCollector other) {
    keys.addAll(other);
    return keys;
  }

  @Override
  public @Nullable Object eval(KeyCollector keys) {
    return keys.finish().map(KeyFilter::bytes).orElse(null);
  }

  @Override
  public byte[] serialize(KeyCollector keys) {
    return keys.toBytes();
  }

  @Override
  public KeyCollector deserialize(byte[] bytes) {
    return KeyCollector.fromBytes(bytes, maxBytes);
  }

  @Override
  public String prettyName() {
    return "faro_collect_keys";
  }

  @Override
  public DataType dataType() {
    return DataTypes.BinaryType;
  }

  @Override
  public boolean nullable() {
    return true;
  }

  @Override
  public int mutableAggBufferOffset() {
    return bufferOffset;
  }

  @Override
  public ImperativeAggregate withNewMutableAggBufferOffset(int offset) {
    return new CollectKeys(key, maxBytes, offset, inputOffset);
  }

  @Override
  public int inputAggBufferOffset() {
    return inputOffset;
  }

  @Override
  public ImperativeAggregate withNewInputAggBufferOffset(int offset) {
    return new CollectKeys(key, maxBytes, bufferOffset, offset);
  }

  @Override
  public List<Object> fields() {
    return List.of(key, maxBytes, bufferOffset, inputOffset);
  }
}
