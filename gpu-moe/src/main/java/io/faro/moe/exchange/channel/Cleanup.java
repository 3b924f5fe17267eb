package io.faro.moe.exchange.channel;

import java.util.ArrayDeque;

/** What has to be undone, last first. It also serves a set-up that fails half-way. */
public final class Cleanup implements AutoCloseable {
  private final ArrayDeque<Runnable> steps = new ArrayDeque<>();

  public void add(Runnable step) {
    steps.push(step);
  }

  @Override
  public void close() {
    while (!steps.isEmpty()) {
      steps.pop().run();
    }
  }
}
