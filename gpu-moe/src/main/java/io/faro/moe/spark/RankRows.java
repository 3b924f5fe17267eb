package io.faro.moe.spark;

import static java.util.Objects.requireNonNull;

import io.faro.moe.Experts;
import io.faro.moe.MoeConfig;
import io.faro.moe.MoeContext;
import io.faro.moe.spark.MoeMetrics.Phase;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * One rank's results, each under its input's hash. Three micro-batches take turns: while the device
 * runs one's experts, the one before is combined and downloaded, and the thread converts rows. A
 * rank that has run out of rows goes on with empty batches until all have.
 */
final class RankRows implements Iterator<Tuple2<Integer, InternalRow>> {
  private static final int BATCHES = 3;

  private final Iterator<UnsafeRow> source;
  private final MoeMetrics metrics;
  private final MoeContext context;
  private final UnsafeProjection flatten;
  private final JoinedRow joined = new JoinedRow();
  private final ArrayDeque<MicroBatch> free = new ArrayDeque<>();
  private final long[] nanos = new long[Phase.values().length];
  private @Nullable MicroBatch started;
  private @Nullable MicroBatch finished;
  private @Nullable MicroBatch ready;
  private boolean ended;
  private long lapNanos = System.nanoTime();

  /** All that it opens closes with the task, in reverse order. */
  RankRows(
      Iterator<UnsafeRow> source,
      RowPlan plan,
      MoeConfig config,
      LayerSource layer,
      MoeMetrics metrics)
      throws IOException {
    this.source = source;
    this.metrics = metrics;
    flatten = UnsafeProjection.create(plan.packedOutput());
    context = SparkRanks.open(config, true);
    context.loadTogether(
        () -> {
          Experts experts = layer.open(context);
          closeWithTask(experts::close);
          for (int i = 0; i < BATCHES; i++) {
            free.add(new MicroBatch(context, plan, experts, metrics));
            closeWithTask(free.getLast()::close);
          }
          return experts;
        });
    metrics.addRank(context);
    lap(Phase.OPEN);
  }

  private static void closeWithTask(Closeable resource) {
    TaskContext.get()
        .addTaskCompletionListener(
            (TaskCompletionListener) ignored -> JavaUtils.closeQuietly(resource));
  }

  @SuppressWarnings("EnumOrdinal") // A private table.
  private void lap(Phase phase) {
    long now = System.nanoTime();
    // Whole milliseconds go to the metric, and the rest waits for the next lap.
    nanos[phase.ordinal()] += now - lapNanos;
    metrics.addTime(phase, nanos[phase.ordinal()]);
    nanos[phase.ordinal()] %= 1_000_000;
    lapNanos = now;
  }

  @Override
  public boolean hasNext() {
    while (ready == null || !ready.hasRows()) {
      if (ended && started == null && finished == null) {
        return false;
      }
      try {
        advance();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return true;
  }

  private void advance() throws IOException {
    lap(Phase.OUTPUT);
    if (ready != null) {
      free.add(ready);
    }
    MicroBatch next = null;
    if (!ended) {
      boolean mine = free.element().fill(source);
      lap(Phase.INPUT);
      ended = !context.anyRank(mine);
    }
    if (!ended) {
      next = free.remove();
      int[] load = next.start();
      for (int i = 0; i < load.length; i++) {
        metrics.addLoad(context.config().firstExpert(context.rank()) + i, load[i]);
      }
    }
    if (started != null) {
      started.finish();
    }
    ready = finished;
    finished = started;
    started = next;
    if (ready != null) {
      ready.awaitResults();
    }
    lap(Phase.DEVICE);
  }

  @Override
  public Tuple2<Integer, InternalRow> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    Tuple2<UnsafeRow, InternalRow> both = requireNonNull(ready).take();
    return new Tuple2<>(
        RowPlan.hashOf(both._1()), flatten.apply(joined.apply(both._1(), both._2())).copy());
  }
}
