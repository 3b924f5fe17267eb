package io.faro.shuffle;

import io.faro.shuffle.fetch.ExecutorFetchResources;
import io.faro.shuffle.fetch.Holders;
import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.metrics.HeldResources;
import io.faro.shuffle.metrics.TaskReport;
import io.faro.shuffle.read.BlockRequest;
import io.faro.shuffle.read.FaroShuffleReader;
import io.faro.shuffle.read.TaskReaders;
import io.faro.shuffle.write.WriterFactory;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.Settings;
import io.faro.spark.driver.DriverClient;
import io.faro.spark.metrics.FaroSource;
import io.faro.spark.runtime.ExecutorRuntime;
import io.faro.transport.Budget;
import io.faro.transport.Threads;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Faro inside one executor: it connects the {@link ShuffleResources} to Spark, and makes readers
 * and writers. The resources start on a thread of their own, since a map task needs them only when
 * it ends.
 */
final class ExecutorShuffle implements AutoCloseable {
  private record Joined(DriverClient driver, ShuffleResources resources) {}

  /** A process runs one application at a time. */
  private static volatile @Nullable ShuffleResources running;

  private final Settings settings;
  private final SparkEnv env;
  private final WriterFactory writers;
  private final TaskReaders readers =
      new TaskReaders((counters, shuffleId) -> report(shuffleId, counters));
  private final CompletableFuture<Joined> joining;
  private final long setUpNanos;
  private final Counters totals = new Counters();
  private final AtomicBoolean startCounted = new AtomicBoolean();

  /** {@code spentNanos} is what reading the settings took. */
  ExecutorShuffle(
      Settings settings, SparkEnv env, IndexShuffleBlockResolver resolver, long spentNanos) {
    long startNanos = System.nanoTime();
    this.settings = settings;
    this.env = env;
    writers =
        new WriterFactory(
            settings,
            env,
            resolver,
            (shuffleId, mapId) -> forFetching().outputs().open(MapOutputs.OWN, shuffleId, mapId),
            counters -> report(TaskReport.NO_SHUFFLE, counters));
    joining =
        CompletableFuture.supplyAsync(
            () -> join(resolver), work -> Threads.named("faro-start").newThread(work).start());
    setUpNanos = spentNanos + System.nanoTime() - startNanos;
  }

  private Joined join(IndexShuffleBlockResolver resolver) {
    DriverClient driver = new DriverClient(env);
    List<String> localDirs = List.of(env.blockManager().diskBlockManager().localDirsString());
    ShuffleResources resources =
        new ShuffleResources(
            ExecutorRuntime.of(env, settings),
            driver,
            new SparksFiles(resolver, settings, localDirs.size()),
            Scheduling.REAL);
    try {
      resources.announce(env.executorId(), localDirs, driver::register);
    } catch (Exception e) { // Spark's RPC throws checked exceptions that it does not declare.
      resources.closeKeepingRuntime();
      throw e;
    }
    running = resources;
    env.metricsSystem().registerSource(new FaroSource(gauges(resources)));
    return new Joined(driver, resources);
  }

  /** In local mode the driver has the same counters already. */
  private List<Supplier<Map<String, Long>>> gauges(ShuffleResources resources) {
    Supplier<Map<String, Long>> holdings = () -> resources.holdings().byName();
    Supplier<Map<String, Long>> budget =
        () -> Map.of("pinned.budget", resources.budget().maxBytes());
    return env.executorId().equals("driver")
        ? List.of(holdings, budget)
        : List.of(holdings, budget, totals::byName);
  }

  /** Waits until peers can find this executor, within Spark's RPC time-outs. */
  void awaitStart() {
    var unused = joined();
  }

  private Joined joined() {
    long startNanos = System.nanoTime();
    Joined joined;
    try {
      joined = joining.get();
    } catch (ExecutionException e) {
      throw SparkInternals.raise(Objects.requireNonNull(e.getCause()));
    } catch (InterruptedException e) {
      throw SparkInternals.raise(e);
    }
    if (!startCounted.getAndSet(true)) {
      Counters start = new Counters();
      start.add(Counter.EXECUTORS, 1);
      start.add(Counter.START_NANOS, setUpNanos + System.nanoTime() - startNanos);
      send(joined, TaskReport.NO_SHUFFLE, start);
    }
    return joined;
  }

  boolean hasFailedToStart() {
    return joining.isCompletedExceptionally();
  }

  /** A writer reports before it hands in its output, so no output is known before its owner. */
  void report(int shuffleId, Counters counters) {
    send(joined(), shuffleId, counters);
  }

  private void send(Joined joined, int shuffleId, Counters counters) {
    totals.addAll(counters.toArray());
    Budget budget = joined.resources().budget();
    joined
        .driver()
        .report(
            new TaskReport(
                    env.executorId(), shuffleId, counters, budget.pinnedBytes(), budget.maxBytes())
                .toMessage());
  }

  /** Call it from a map task. When that ends, its output is made ready for remote readers. */
  void expectOutput(int shuffleId, long mapId, TaskContext task) {
    // In local mode there is no other executor.
    if (!env.executorId().equals("driver")) {
      task.addTaskCompletionListener(
          (TaskCompletionListener)
              ended -> {
                var unused =
                    joining.thenAccept(
                        joined -> joined.resources().onOutputWritten(shuffleId, mapId));
              });
    }
  }

  ExecutorFetchResources forFetching() {
    return joined().resources().forFetching();
  }

  WriterFactory writers() {
    return writers;
  }

  <K, C> ShuffleReader<K, C> reader(
      ShuffleDependency<K, Object, C> dependency,
      BlockRequest request,
      TaskContext context,
      ShuffleReadMetricsReporter metrics,
      Optional<Holders> holders) {
    return new FaroShuffleReader<>(
        forFetching(), env, dependency, request, context, metrics, readers, holders);
  }

  static HeldResources holdings() {
    ShuffleResources resources = running;
    return resources != null
        ? resources.holdings()
        : ExecutorRuntime.runningBudget()
            .map(budget -> HeldResources.of(budget, 0, 0, 0))
            .orElse(HeldResources.NONE);
  }

  void forget(int shuffleId) {
    var unused = joining.thenAccept(joined -> joined.resources().forget(shuffleId));
  }

  @Override
  public void close() {
    var unused = joining.thenAccept(joined -> joined.resources().close());
  }
}
