package io.faro.transport;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Faro's threads are daemons, so none keeps a JVM alive. */
public final class Threads {
  private Threads() {}

  public static ThreadFactory named(String name) {
    return work -> {
      Thread thread = new Thread(work, name);
      thread.setDaemon(true);
      return thread;
    };
  }

  /**
   * Waits a while for a thread that has been told to end. An interrupt is kept for the caller, and
   * does not end the wait.
   */
  public static void join(Thread thread) {
    boolean interrupted = false;
    for (Deadline end = Deadline.afterMs(10_000);
        thread.isAlive() && thread != Thread.currentThread() && !end.hasPassed(); ) {
      try {
        thread.join(100);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Up to {@code threads} threads, which exist only while there is work. */
  public static ExecutorService pool(String name, int threads) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            threads, threads, 10, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), named(name));
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }
}
