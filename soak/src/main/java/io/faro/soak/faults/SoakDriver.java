package io.faro.soak.faults;

import io.faro.harness.EveryExecutor;
import io.faro.harness.Leaks;
import io.faro.harness.MetricsListener;
import io.faro.harness.Replies;
import io.faro.harness.Run;
import io.faro.harness.Signals;
import io.faro.shuffle.FaroMetrics;
import io.faro.transport.Deadline;
import io.faro.transport.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.FetchFailed;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * One application of a soak. Its arguments are a seed and a number of jobs. It replies with each
 * {@link Trial}, and fails on a wrong answer, a hang, a crash or a leak.
 */
public final class SoakDriver extends SparkListener {

  static final long DEADLINE_MS = 1000;
  private static final Duration JOB_LIMIT = Duration.ofMinutes(5);

  private final SparkSession spark;
  private final JavaSparkContext context;
  private final SplittableRandom random;
  private final FileFaults files;
  private final MetricsListener tallies;
  private final Set<String> killed = ConcurrentHashMap.newKeySet();
  private final Map<String, String> lost = new ConcurrentHashMap<>();
  private final boolean replicas;
  private final AtomicLong repeats = new AtomicLong();
  private Map<String, Long> processIds;

  private SoakDriver(SparkSession spark, long seed) {
    this.spark = spark;
    context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    random = new SplittableRandom(seed);
    files =
        new FileFaults(
            Path.of(context.getConf().get("spark.local.dir")),
            Path.of(context.getConf().get("spark.faro.shm.dir")),
            random.split());
    replicas = context.getConf().get("spark.faro.replicas").equals("1");
    tallies = new MetricsListener(spark.sparkContext());
    processIds = EveryExecutor.processIds(context);
  }

  public static void main(String[] args) throws InterruptedException, IOException {
    try (SparkSession spark = SparkSession.builder().appName("faro-soak").getOrCreate()) {
      SoakDriver driver = new SoakDriver(spark, Long.parseLong(args[0]));
      spark.sparkContext().addSparkListener(driver);
      driver.run(Integer.parseInt(args[1]));
    }
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    lost.put(event.executorId(), event.reason());
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    if (end.taskType().equals("ShuffleMapTask") || end.reason() instanceof FetchFailed) {
      repeats.incrementAndGet();
    }
  }

  private void run(int jobs) throws InterruptedException {
    ExecutorService runner = Threads.pool("soak", 1);
    for (int i = 0; i < jobs; i++) {
      RandomJob job = RandomJob.of(random.nextLong(), replicas);
      SplittableRandom luck = random.split();
      try {
        Replies.send(
            runner.submit(() -> attempt(job, luck)).get(JOB_LIMIT.toSeconds(), TimeUnit.SECONDS));
      } catch (TimeoutException e) {
        throw new IllegalStateException("A hang in " + job, e);
      } catch (ExecutionException e) {
        throw new IllegalStateException("A failure of " + job + ": " + e.getCause(), e);
      }
      if (!killed.containsAll(lost.keySet())) {
        throw new IllegalStateException(
            "A crash in " + job + ": lost " + lost + ", killed " + killed);
      } else if (i % 20 == 19) {
        System.gc(); // So that Spark removes old shuffles while new ones run.
      }
    }
    List<String> leaks = Leaks.await(context);
    if (!leaks.isEmpty()) {
      throw new IllegalStateException("A leak: " + leaks);
    }
  }

  private Trial attempt(RandomJob job, SplittableRandom luck)
      throws IOException, InterruptedException, ExecutionException {
    context.setJobGroup("soak", job.toString(), luck.nextBoolean());
    JavaRDD<Long> parts = job.plan(spark);
    // After this the outputs exist, and some are mapped or registered.
    parts.collectPartitions(new int[] {0});
    Map<String, Long> before = tallies.now();
    long repeatsBefore = repeats.get();
    System.err.println(job);
    Fault fault;
    Future<List<Long>> running;
    do {
      fault = Fault.draw(luck, replicas);
      running = start(parts, fault, luck);
    } while (running == null);
    System.err.println(fault);
    long answer = outcome(job, fault, parts, running).stream().mapToLong(Long::longValue).sum();
    if (answer != job.knownAnswer()) {
      throw new IllegalStateException("A wrong answer under " + fault);
    }
    Map<String, Long> added = tallies.since(before);
    if (fault == Fault.KILL_AFTER_COPIES && repeats.get() > repeatsBefore) {
      throw new IllegalStateException("A fetch failed or a map ran again, although it had a copy");
    }
    if (processIds.keySet().stream().anyMatch(killed::contains)) {
      while (!lost.keySet().containsAll(killed)
          || EveryExecutor.count(context) < processIds.size()) {
        Thread.sleep(100);
      }
      processIds = EveryExecutor.processIds(context);
    }
    return new Trial(
        fault,
        Stream.of("remote.retries", "replica.blocksRead", Run.FAILED_TASKS, Run.KILLED_TASKS)
                .anyMatch(added::containsKey)
            || added.getOrDefault("tcp.blocks", 0L) > added.getOrDefault("tcp.noRdma", 0L));
  }

  /**
   * Spark fails a job rather than repeat an indeterminate stage of which results have been used.
   */
  private static List<Long> outcome(
      RandomJob job, Fault fault, JavaRDD<Long> parts, Future<List<Long>> running)
      throws InterruptedException, ExecutionException {
    try {
      return running.get();
    } catch (ExecutionException e) {
      if (job.kind() != RandomJob.Kind.DEALT
          || fault == Fault.KILL_AFTER_COPIES
          || !ExceptionUtils.getRootCauseMessage(e).contains("indeterminate")) {
        throw e;
      }
      return outcome(job, fault, parts, parts.collectAsync());
    }
  }

  /** Starts the job and its fault. Null, with nothing started, if the fault has no target. */
  private @Nullable Future<List<Long>> start(
      JavaRDD<Long> parts, Fault fault, SplittableRandom luck)
      throws IOException, InterruptedException {
    switch (fault) {
      case FAIL_TASKS -> {
        context.setLocalProperty(RandomJob.FAIL_TASKS, "yes");
        Future<List<Long>> running = parts.collectAsync();
        context.setLocalProperty(RandomJob.FAIL_TASKS, null);
        return running;
      }
      case CANCEL_JOB -> {
        startAndDawdle(parts, luck).cancel(true);
        return parts.collectAsync();
      }
      case KILL_EXECUTOR,
          KILL_AFTER_COPIES,
          KILL_TWO_EXECUTORS,
          PAUSE_BRIEFLY,
          PAUSE_PAST_DEADLINES -> {
        if (fault == Fault.KILL_AFTER_COPIES && !awaitCopies()) {
          return null;
        }
        Future<List<Long>> running = startAndDawdle(parts, luck);
        List<Map.Entry<String, Long>> victims = new ArrayList<>(processIds.entrySet());
        for (int left = fault == Fault.KILL_TWO_EXECUTORS ? 2 : 1; left > 0; left--) {
          signal(victims.remove(luck.nextInt(victims.size())), fault);
        }
        return running;
      }
      default -> {
        if (!files.inject(fault)) {
          return null;
        }
        // Once more, so that some damage is done while tasks read.
        Future<List<Long>> running = startAndDawdle(parts, luck);
        files.inject(fault);
        return running;
      }
    }
  }

  private static Future<List<Long>> startAndDawdle(JavaRDD<Long> parts, SplittableRandom luck)
      throws InterruptedException {
    Future<List<Long>> running = parts.collectAsync();
    Thread.sleep(luck.nextInt(50));
    return running;
  }

  private void signal(Map.Entry<String, Long> victim, Fault fault)
      throws IOException, InterruptedException {
    if (fault != Fault.PAUSE_BRIEFLY && fault != Fault.PAUSE_PAST_DEADLINES) {
      killed.add(victim.getKey());
      Signals.send("KILL", victim.getValue());
      return;
    }
    Signals.send("STOP", victim.getValue());
    try {
      Thread.sleep(fault == Fault.PAUSE_BRIEFLY ? DEADLINE_MS / 4 : 3 * DEADLINE_MS);
    } finally {
      Signals.send("CONT", victim.getValue());
    }
  }

  /** An earlier job's damaged output gets no copy, and goes only with its shuffle. */
  private static boolean awaitCopies() throws InterruptedException {
    for (Deadline limit = Deadline.afterMs(10_000);
        FaroMetrics.outputsWithoutCopy() > 0;
        Thread.sleep(200)) {
      if (limit.hasPassed()) {
        return false;
      }
      System.gc();
    }
    return true;
  }
}
