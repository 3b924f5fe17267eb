package io.faro.bench.app;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.spark.util.ThreadUtils;

/**
 * The CPU time of an executor's threads that serve its outputs to others: Netty's server, or all of
 * Faro's own threads.
 */
final class ServingCpu {
  private static final Pattern SERVING =
      Pattern.compile(
          "(shuffle-server|shuffle-chunk-fetch|faro-(copy|pack|lookup|register|buffers|shm|verbs)).*");

  /** Threads end after some idle seconds, so their times are noted more often than that. */
  private static final long SAMPLE_SECONDS = 2;

  private static final Map<Long, Long> NANOS_BY_THREAD = new HashMap<>();

  static {
    var unused =
        Executors.newSingleThreadScheduledExecutor(ThreadUtils.namedThreadFactory("serving-cpu"))
            .scheduleWithFixedDelay(
                ServingCpu::nanos, SAMPLE_SECONDS, SAMPLE_SECONDS, TimeUnit.SECONDS);
  }

  private ServingCpu() {}

  static synchronized long nanos() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    for (ThreadInfo thread : threads.getThreadInfo(threads.getAllThreadIds())) {
      if (thread != null && SERVING.matcher(thread.getThreadName()).matches()) {
        NANOS_BY_THREAD.merge(
            thread.getThreadId(), threads.getThreadCpuTime(thread.getThreadId()), Math::max);
      }
    }
    return NANOS_BY_THREAD.values().stream().mapToLong(nanos -> nanos).sum();
  }
}
