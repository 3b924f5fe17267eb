package io.faro.sql.combine;

import io.faro.sql.operator.StepRun;
import io.faro.sql.rows.RowFile;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.TaskSpace;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;

/**
 * One task's work on a {@link Combining}. A table that may flush does so when memory is short. Any
 * other spills its groups into partitions, and in the end combines each partition by itself.
 */
final class Combination {
  private static final int PARTITIONS = 16;

  final ColumnBatch batch;

  private final Combining step;
  private final StepRun run;
  private final TaskSpace space;
  private final int depth;
  private final GroupTable table;
  private final FlushPolicy policy = new FlushPolicy();
  private final boolean mayFlush;
  private List<RowFile> spills = List.of();
  private boolean isShortOfMemory;
  private boolean hasHadRows;

  Combination(Combining step, StepRun run) {
    this(step, run, run.newSpace(), 0);
  }

  private Combination(Combining step, StepRun run, TaskSpace space, int depth) {
    this.step = step;
    this.run = run;
    this.space = space;
    this.depth = depth;
    batch = new ColumnBatch(step.input(), step.columns());
    table = new GroupTable(step, depth);
    mayFlush = step.flushing() != Combining.Flushing.NEVER;
  }

  /**
   * Takes the batch, and says whether it should now be {@linkplain #drain drained}. It takes more
   * batches until it is.
   */
  boolean add() {
    space.spillWith(this::spill);
    if (isShortOfMemory) {
      space.spillNow();
    }
    if (depth == 0) {
      run.metric(Combining.INPUT_ROWS).add(batch.size());
      run.metric(Combining.PASSED_ROWS).add(policy.passesThrough() ? batch.size() : 0);
    }
    hasHadRows = true;
    boolean pays =
        space.guarded(
            () -> {
              table.add(batch, !policy.passesThrough());
              return step.flushing() == Combining.Flushing.WHEN_IT_PAYS
                  && policy.wantsFlush(table, batch.size());
            });
    isShortOfMemory = !space.covers(space.guarded(() -> table.bytesAfter(batch)), table.size());
    return mayFlush && (pays || isShortOfMemory);
  }

  private void spill() throws IOException {
    // No number of partitions makes one group smaller.
    if (table.size() > (mayFlush ? 0 : 1)) {
      writeSpill();
    }
  }

  private void writeSpill() throws IOException {
    if (spills.isEmpty()) {
      spills = Stream.generate(space::newFile).limit(mayFlush ? 1 : PARTITIONS).toList();
    }
    if (mayFlush) {
      spills.get(0).writeAll(table.output());
    } else {
      table.spill(spills);
    }
    clear();
    space.spilled();
  }

  private void clear() {
    table.clear();
    policy.restart();
    isShortOfMemory = false;
  }

  /** The rows of all batches since the last call. They must all be read before the next batch. */
  RowSource drain() {
    return space.guarded(
        () -> {
          if (!hasHadRows && step.hasOneGroup()) {
            table.addEmptyGroup();
          }
          if (spills.isEmpty()) {
            return space.serve(table.output(), this::clear);
          }
          writeSpill();
          List<RowFile> files = spills;
          spills = List.of();
          for (RowFile file : files) {
            var unused = file.finish();
          }
          return mayFlush
              ? files.get(0)
              : RowSource.concat(
                  files.stream()
                      .map(
                          file -> new Combination(step.merging(), run, space, depth + 1).over(file))
                      .iterator());
        });
  }

  RowSource over(RowSource input) {
    return RowSource.concat(
        new Iterator<>() {
          private boolean hasInput = true;

          @Override
          public boolean hasNext() {
            return hasInput;
          }

          @Override
          public RowSource next() {
            do {
              hasInput = batch.refill(input);
            } while (hasInput && !add());
            return drain();
          }
        });
  }
}
