package io.faro.shuffle.read;

import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The steps that free what one reader holds. Each runs once, last to first. Thread-safe. */
final class ReaderResources {
  private final Consumer<ReaderResources> onClosed;
  private final ArrayDeque<Runnable> steps = new ArrayDeque<>();
  private boolean closed;

  ReaderResources(Consumer<ReaderResources> onClosed) {
    this.onClosed = onClosed;
  }

  /** A helper thread, such as PySpark's, can get here after its task has ended. */
  void add(Runnable step) {
    synchronized (this) {
      if (!closed) {
        steps.add(step);
        return;
      }
    }
    step.run();
    throw new IllegalStateException("The task that reads this shuffle has ended");
  }

  void close() {
    RuntimeException failure = null;
    for (Runnable step = takeLast(); step != null; step = takeLast()) {
      try {
        step.run();
      } catch (RuntimeException e) {
        failure = failure == null ? e : failure;
      }
    }
    onClosed.accept(this);
    if (failure != null) {
      throw failure;
    }
  }

  private synchronized @Nullable Runnable takeLast() {
    closed = true;
    return steps.pollLast();
  }
}
