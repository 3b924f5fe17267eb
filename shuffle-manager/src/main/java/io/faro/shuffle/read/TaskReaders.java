package io.faro.shuffle.read;

import io.faro.shuffle.metrics.Counters;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ObjIntConsumer;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/**
 * The open readers of an executor's running tasks. A task may open thousands, one after another. So
 * it has one completion listener for all of them, and sends one report for each shuffle.
 */
public final class TaskReaders {
  private final Map<TaskContext, Task> tasks = new ConcurrentHashMap<>();
  private final ObjIntConsumer<Counters> report;

  /** {@code report} gets a task's counters for each shuffle id, when the task ends. */
  public TaskReaders(ObjIntConsumer<Counters> report) {
    this.report = report;
  }

  Task of(TaskContext context) {
    Task fresh = new Task();
    Task known = tasks.putIfAbsent(context, fresh);
    if (known != null) {
      return known;
    }
    context.addTaskCompletionListener(
        (TaskCompletionListener)
            ignored -> {
              tasks.remove(context);
              fresh.end();
            });
    return fresh;
  }

  final class Task {
    private final Map<Integer, Counters> countersByShuffle = new HashMap<>();
    private final Set<ReaderResources> open = new LinkedHashSet<>();
    private boolean ended;

    synchronized Counters counters(int shuffleId) {
      return countersByShuffle.computeIfAbsent(shuffleId, id -> new Counters());
    }

    /** They are closed when the task ends, unless their reader has finished before. */
    synchronized ReaderResources openReader() {
      ReaderResources resources = new ReaderResources(this::forget);
      open.add(resources);
      if (ended) {
        resources.close();
      }
      return resources;
    }

    private synchronized void forget(ReaderResources resources) {
      open.remove(resources);
    }

    private void end() {
      ReaderResources all = new ReaderResources(closed -> {});
      synchronized (this) {
        ended = true;
        all.add(
            () ->
                Map.copyOf(countersByShuffle)
                    .forEach((id, counters) -> report.accept(counters, id)));
        List.copyOf(open).forEach(resources -> all.add(resources::close));
      }
      all.close();
    }
  }
}
