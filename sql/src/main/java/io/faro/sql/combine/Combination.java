package io.faro.sql.combine;

import io.faro.sql.operator.Collecting;
import io.faro.sql.operator.StepRun;
import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowFile;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.TaskSpace;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/**
 * One task's work on a {@link Combining}. When memory is short, its table spills into partitions,
 * each of which is then combined by itself. So its rows do not depend on memory.
 */
final class Combination implements Collecting.Collector {
  private static final int PARTITIONS = 16;

  final ColumnBatch batch;
  private final Combining step;
  private final StepRun run;
  private final TaskSpace space;
  private final int depth;
  private final GroupTable table;
  private final FlushPolicy policy;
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
    policy = new FlushPolicy(step.rowsOfAGroup());
  }

  @Override
  public RowBlock block() {
    return batch.block;
  }

  @Override
  public boolean add() {
    batch.load();
    return addColumns();
  }

  /** The same if the batch's columns have been filled. */
  boolean addColumns() {
    space.spillWith(this::spill);
    if (isShortOfMemory) {
      space.spillNow();
    }
    if (depth == 0) {
      run.metric(Combining.INPUT_ROWS).add(batch.size());
      run.metric(Combining.PASSED_ROWS).add(policy.passesThrough() ? batch.size() : 0);
    }
    hasHadRows = true;
    long bytes =
        space.guarded(
            () -> {
              table.add(batch, !policy.passesThrough());
              return table.bytesAfter(batch);
            });
    isShortOfMemory = !space.covers(bytes, table.size());
    return depth == 0 && step.mayFlush() && policy.wantsFlush(table.hashes(), batch.size());
  }

  private void spill() throws IOException {
    // No number of partitions makes one group smaller.
    if (table.size() > 1) {
      writeSpill();
    }
  }

  private void writeSpill() throws IOException {
    if (spills.isEmpty()) {
      spills =
          Stream.generate(space::newFile).limit(policy.passesThrough() ? 1 : PARTITIONS).toList();
    }
    if (spills.size() == 1) {
      spills.get(0).writeAll(table.output());
    } else {
      table.spill(spills);
    }
    clear();
    space.spilled();
  }

  private void clear() {
    table.clear();
    isShortOfMemory = false;
  }

  @Override
  public RowSource drain() {
    RowSource rows = space.guarded(this::rows);
    policy.flushed();
    return step.finish(rows, run);
  }

  private RowSource rows() throws IOException {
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
    return files.size() == 1
        ? files.get(0)
        : RowSource.concat(
            files.stream()
                .map(file -> new Combination(step.merging(), run, space, depth + 1).over(file))
                .iterator());
  }
}
