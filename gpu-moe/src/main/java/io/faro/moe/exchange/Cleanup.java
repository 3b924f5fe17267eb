package io.faro.moe.exchange;

import java.util.ArrayDeque;

/** What has to be undone, last first. It also serves a set-up that fails half-way. */
final class Cleanup implements AutoCloseable {
  private final ArrayDeque<Runnable> steps = new ArrayDeque<>();

  void add(Runnable step) {
    steps.push(step);
  }

  @Override
  public void close() {
    while (!steps.isEmpty()) {
      steps.pop().run();
    }
  }
}
