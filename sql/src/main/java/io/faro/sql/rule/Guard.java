package io.faro.sql.rule;

import io.faro.spark.compat.SparkLinkage;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a fault in one part of Faro's planning from failing a query. The plan then stays as that
 * part got it, and the log says so once.
 */
public final class Guard {
  private static final Logger LOG = LoggerFactory.getLogger(Guard.class);
  private static final AtomicLong FAILURES = new AtomicLong();

  /** For the work that belongs to no one rule. */
  public static final Guard COMMON = new Guard("Faro's SQL planning");

  private final String part;
  private final AtomicBoolean hasSpoken = new AtomicBoolean();
  private volatile boolean linked = true;

  /** {@code part} names what is guarded, such as "Faro's rule joinFilters". */
  public Guard(String part) {
    this.part = part;
  }

  /** Empty if the work fails. After a {@link LinkageError}, no further work is tried. */
  public <T> Optional<T> run(Supplier<T> work) {
    try {
      return linked ? Optional.of(work.get()) : Optional.empty();
    } catch (LinkageError e) {
      linked = false;
      LOG.warn("{} stands aside: {}", part, SparkLinkage.describe(e));
    } catch (RuntimeException | StackOverflowError e) {
      if (!hasSpoken.getAndSet(true)) {
        LOG.warn("{} has failed, and leaves a query as it was. This is said only once.", part, e);
      }
    }
    FAILURES.incrementAndGet();
    return Optional.empty();
  }

  public void attempt(Runnable work) {
    var unused =
        run(
            () -> {
              work.run();
              return true;
            });
  }

  /** How often any part has failed, so that tests notice. */
  public static long failures() {
    return FAILURES.get();
  }
}
