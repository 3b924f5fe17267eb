package io.faro.sql.plan;

import io.faro.spark.compat.SparkLinkage;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a fault in Faro's planning from failing a query. The plan then stays as Spark made it. */
public final class Guard {
  private static final Logger LOG = LoggerFactory.getLogger(Guard.class);
  private static final AtomicLong FAILURES = new AtomicLong();
  private static volatile boolean linked = true;

  private Guard() {}

  /** After a {@link LinkageError}, no further work is tried in this process. */
  public static <T> T orElse(T unchanged, Supplier<T> work) {
    if (!linked) {
      return unchanged;
    }
    try {
      return work.get();
    } catch (LinkageError e) {
      linked = false;
      FAILURES.incrementAndGet();
      LOG.warn("Faro's SQL rules stand aside: {}", SparkLinkage.describe(e));
    } catch (RuntimeException | StackOverflowError e) {
      if (FAILURES.getAndIncrement() == 0) {
        LOG.warn("Faro's SQL rules leave a query as Spark planned it. This is said only once.", e);
      }
    }
    return unchanged;
  }

  /** How often planning has failed, so that tests notice. */
  public static long failures() {
    return FAILURES.get();
  }

  /**
   * Runs a job without which the query can go on. Empty if it fails, but a cancellation is passed
   * on.
   *
   * @param consequence starts the warning about a failure
   */
  public static <T> Optional<T> optionalJob(
      SparkContext context, String consequence, Supplier<T> job) {
    try {
      return Optional.of(job.get());
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      if (isCancellation(e) || context.isStopped()) {
        throw e;
      }
      LOG.warn("{}: {}", consequence, e.toString());
      return Optional.empty();
    }
  }

  /** Whether a job ended because someone cancelled it. Spark 3.5 says so only in words. */
  private static boolean isCancellation(Throwable failure) {
    return ExceptionUtils.getThrowableList(failure).stream()
        .anyMatch(
            cause ->
                cause instanceof InterruptedException
                    || (cause instanceof SparkException
                        && String.valueOf(cause.getMessage()).contains("cancel")));
  }
}
