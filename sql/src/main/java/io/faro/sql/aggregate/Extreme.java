package io.faro.sql.aggregate;

import io.faro.sql.combine.BatchColumn;
import io.faro.sql.combine.ColumnBatch;
import io.faro.sql.rows.FieldType;
import io.faro.sql.rows.Pages;
import io.faro.sql.rows.RowWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * {@code min} and {@code max}, or with a payload {@code min_by} and {@code max_by}. The state is a
 * word of flags, the key and the payload.
 *
 * @param sign 1 for the greatest key, and -1 for the least
 */
record Extreme(int sign, int keys, Cell key, int payloads, @Nullable Cell payload)
    implements Accumulator {
  private static final long HAS_KEY = 1;
  private static final long HAS_PAYLOAD = 2;

  @Override
  public int words() {
    return 1 + key.words() + (payload == null ? 0 : payload.words());
  }

  @Override
  public List<Integer> columns() {
    return List.of(keys, payloads);
  }

  @Override
  public void update(ColumnBatch batch, int from, int to, int[] groups, int offset, Pages pages) {
    BatchColumn input = batch.column(keys);
    // Of equal keys, Spark keeps the first and takes the last one's payload.
    int leastLead = payload == null ? 1 : 0;
    for (int i = from; i < to; i++) {
      long[] state = pages.page(groups[i]);
      int at = Pages.offset(groups[i]) + offset;
      if (!input.nulls[i]
          && (state[at] == 0
              || sign * key.compare(pages, state, at + 1, batch, input, i) >= leastLead)) {
        key.set(pages, state, at + 1, batch, input, i);
        state[at] = HAS_KEY;
        if (payload != null && !batch.column(payloads).nulls[i]) {
          payload.set(pages, state, at + 1 + key.words(), batch, batch.column(payloads), i);
          state[at] |= HAS_PAYLOAD;
        }
      }
    }
  }

  @Override
  public void writeBuffer(Pages pages, long[] state, int at, RowWriter row) {
    writeResult(pages, state, at, row);
    if (payload != null) {
      key.write(pages, state, at + 1, state[at] == 0, row);
    }
  }

  @Override
  public void writeResult(Pages pages, long[] state, int at, RowWriter row) {
    if (payload == null) {
      key.write(pages, state, at + 1, state[at] == 0, row);
    } else {
      payload.write(pages, state, at + 1 + key.words(), (state[at] & HAS_PAYLOAD) == 0, row);
    }
  }

  @Override
  public Accumulator merging(int buffer) {
    return payload == null
        ? new Extreme(sign, buffer, key, NONE, null)
        : new Extreme(sign, buffer + 1, key, buffer, payload);
  }

  @Override
  public List<FieldType> buffer() {
    return payload == null ? List.of(key.type()) : List.of(payload.type(), key.type());
  }
}
