package io.faro.shuffle;

import io.faro.shuffle.fetch.FetchClock;
import io.faro.transport.Threads;
import java.util.concurrent.ExecutorService;

/** Where an executor's background work runs, and how its readers' time passes. Tests set both. */
interface Scheduling {
  Scheduling REAL = new Scheduling() {};

  /** The name of the pool that registers map outputs. */
  String REGISTRATION = "faro-register";

  default ExecutorService pool(String name, int threads) {
    return Threads.pool(name, threads);
  }

  default FetchClock clock() {
    return FetchClock.SYSTEM;
  }
}
