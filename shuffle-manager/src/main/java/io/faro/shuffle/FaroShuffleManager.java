package io.faro.shuffle;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.fetch.ExecutorFetchResources;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.read.BlockRequest;
import io.faro.shuffle.replica.ReplicaEndpoint;
import io.faro.shuffle.replica.Replicas;
import io.faro.shuffle.ui.DriverMetrics;
import io.faro.shuffle.ui.DriverView;
import io.faro.shuffle.ui.StatusEvent;
import io.faro.shuffle.write.WriterFactory;
import io.faro.spark.compat.SparkInternals;
import io.faro.spark.conf.Mode;
import io.faro.spark.conf.Release;
import io.faro.spark.conf.SessionExtensions;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import io.faro.spark.driver.DriverEndpoint;
import java.util.Locale;
import java.util.Optional;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Set {@code spark.shuffle.manager} to this class. Map outputs keep Spark's files and resolver, so
 * Spark's own fetch can carry any block.
 */
public final class FaroShuffleManager extends SortShuffleManager {
  private static final Logger LOG = LoggerFactory.getLogger(FaroShuffleManager.class);

  private final @Nullable Settings settings;
  private final boolean active;
  private final long constructionNanos;
  private final @Nullable ViewStarter view;
  private final @Nullable Replicas replicas;
  private @Nullable DriverMetrics driverMetrics;
  private boolean stopped;
  private volatile @Nullable ExecutorShuffle executor;

  /** Spark calls this. On Spark 3.5 there is no SparkEnv yet, so all else starts on first use. */
  public FaroShuffleManager(SparkConf conf, boolean isDriver) {
    super(conf);
    long startNanos = System.nanoTime();
    settings = Settings.ifReadable(conf).orElse(null);
    Optional<String> obstacle = settings == null ? Optional.empty() : settings.whyFaroStepsAside();
    active = settings != null && obstacle.isEmpty();
    if (isDriver && settings != null) {
      startOnDriver(conf, settings, obstacle);
    }
    replicas =
        !isDriver && active && settings != null && settings.hasReplicas()
            ? new Replicas(super.shuffleBlockResolver(), settings.spark(), new ReplicaHost())
            : null;
    StatusEvent status = isDriver ? status(conf, settings, obstacle) : null;
    view = status == null ? null : new ViewStarter(this, spark -> onContext(spark, status));
    constructionNanos = System.nanoTime() - startNanos;
  }

  private void onContext(SparkContext spark, StatusEvent status) {
    DriverView.start(spark, status);
    if (active && settings != null && settings.hasReplicas() && !spark.isLocal()) {
      startDriverMetrics();
      ReplicaEndpoint.start(spark);
    }
  }

  private final class ReplicaHost implements Replicas.Host {
    @Override
    public ExecutorFetchResources resources() {
      return executor().forFetching();
    }

    @Override
    public void report(int shuffleId, Counters counters) {
      executor().report(shuffleId, counters);
    }

    @Override
    public void removeWithShuffle(int shuffleId, long mapId) {
      SparkInternals.recordMapId(FaroShuffleManager.this, shuffleId, mapId);
    }
  }

  @Override
  public IndexShuffleBlockResolver shuffleBlockResolver() {
    return replicas == null ? super.shuffleBlockResolver() : replicas.resolver();
  }

  private static StatusEvent status(
      SparkConf conf, @Nullable Settings settings, Optional<String> obstacle) {
    if (settings == null) {
      return StatusEvent.of("", Settings.UNREADABLE, Settings.UNREADABLE);
    }
    Optional<String> whyNoRules =
        settings.mode() == Mode.OFF ? obstacle : SessionExtensions.whyIdle(conf);
    return StatusEvent.of("", obstacle.orElse(""), whyNoRules.orElse(""));
  }

  private static void startOnDriver(SparkConf conf, Settings settings, Optional<String> obstacle) {
    Setting.unknownKeys(conf).forEach(LOG::warn);
    if (obstacle.isEmpty()) {
      LOG.info(
          "Faro {} serves shuffles: mode {}, transports {}",
          Release.VERSION,
          settings.mode().name().toLowerCase(Locale.ROOT),
          settings.get(Setting.TRANSPORTS));
      if (SparkInternals.makesShuffleManagerAfterEnv() && SparkEnv.get() != null) {
        // Tasks that come before the first shuffle can then use the executor's runtime too.
        var unused = DriverEndpoint.of(SparkEnv.get());
      }
    }
    if (settings.mode() != Mode.OFF) {
      SessionExtensions.addTo(conf);
      obstacle.ifPresent(
          why ->
              LOG.warn("Faro leaves all shuffles to Spark: {} (version {})", why, Release.VERSION));
    }
  }

  @Override
  public <K, V, C> ShuffleHandle registerShuffle(
      int shuffleId, ShuffleDependency<K, V, C> dependency) {
    if (view != null) {
      view.startIfReady();
    }
    if (active) {
      startDriverMetrics();
    }
    return super.registerShuffle(shuffleId, dependency);
  }

  private synchronized void startDriverMetrics() {
    if (driverMetrics == null) {
      driverMetrics = DriverMetrics.start(SparkContext$.MODULE$.getActive().get());
    }
  }

  @Override
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    if (!active) {
      return super.getWriter(handle, mapId, context, metrics);
    }
    ExecutorShuffle started = executor();
    started.expectOutput(handle.shuffleId(), mapId, context);
    WriterFactory writers = started.writers();
    if (writers.canWrite(handle, context)) {
      SparkInternals.recordMapId(this, handle.shuffleId(), mapId);
      return writers.create(handle, mapId, context, metrics);
    }
    started.awaitStart(); // So that this executor is known before any of its outputs is.
    return writers.adopt(
        super.<K, V>getWriter(handle, mapId, context, metrics), handle, mapId, context);
  }

  @Override
  public <K, C> ShuffleReader<K, C> getReader(
      ShuffleHandle handle,
      int startMapIndex,
      int endMapIndex,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    if (!active) {
      return super.getReader(
          handle, startMapIndex, endMapIndex, startPartition, endPartition, context, metrics);
    }
    BlockRequest request =
        new BlockRequest(
            handle.shuffleId(), startMapIndex, endMapIndex, startPartition, endPartition);
    return executor()
        .reader(
            SparkInternals.dependency(handle),
            request,
            context,
            metrics,
            Optional.ofNullable(replicas).flatMap(Replicas::holders));
  }

  private ExecutorShuffle executor() {
    ExecutorShuffle started = executor;
    return started != null && !started.hasFailedToStart() ? started : startExecutor();
  }

  private synchronized ExecutorShuffle startExecutor() {
    ExecutorShuffle started = executor;
    if (started == null || started.hasFailedToStart()) {
      if (stopped) {
        throw new IllegalStateException("The shuffle manager has stopped");
      }
      started =
          new ExecutorShuffle(
              requireNonNull(settings),
              SparkEnv.get(),
              super.shuffleBlockResolver(),
              constructionNanos);
      executor = started;
    }
    return started;
  }

  @Override
  public boolean unregisterShuffle(int shuffleId) {
    ExecutorShuffle started = executor;
    if (started != null) {
      started.forget(shuffleId);
    }
    if (replicas != null) {
      replicas.forget(shuffleId);
    }
    return super.unregisterShuffle(shuffleId);
  }

  @Override
  public synchronized void stop() {
    if (driverMetrics != null && !stopped) {
      LOG.info("Faro's tasks have read {}", driverMetrics.summary());
    }
    stopped = true;
    if (view != null) {
      view.close();
    }
    ExecutorShuffle started = executor;
    if (started != null) {
      started.close();
    }
    if (replicas != null) {
      replicas.close();
    }
    super.stop();
  }
}
