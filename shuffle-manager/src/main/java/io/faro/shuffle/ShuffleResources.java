package io.faro.shuffle;

import io.faro.shuffle.fetch.ExecutorFetchResources;
import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.files.OutputFiles;
import io.faro.shuffle.metrics.HeldResources;
import io.faro.shuffle.peers.Peers;
import io.faro.shuffle.peers.RpcClient;
import io.faro.shuffle.peers.RpcDispatcher;
import io.faro.shuffle.serve.OwnerService;
import io.faro.shuffle.serve.RegionCache;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import io.faro.spark.driver.PeerDirectory;
import io.faro.spark.driver.PeerInfo;
import io.faro.spark.runtime.BudgetSplit;
import io.faro.spark.runtime.ExecutorRuntime;
import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.BufferPool;
import io.faro.transport.PeerAddress;
import io.faro.transport.Threads;
import io.faro.transport.Transport;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The pools and caches that one executor keeps for shuffles, as owner and as reader. It needs no
 * SparkEnv.
 */
final class ShuffleResources implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ShuffleResources.class);
  private static final long SWEEP_MS = 1000;

  private final ExecutorRuntime runtime;
  private final List<Transport> transports;
  private final BufferPool packBuffers;
  private final RegionCache regions;
  private final Scheduling scheduling;
  private final List<ExecutorService> pools = new ArrayList<>();
  private final ExecutorService registration;
  private final ExpectedReaders expectedReaders;
  private final ExecutorFetchResources forFetching;
  private volatile Runnable announceIfChanged = () -> {};
  private final ScheduledExecutorService sweeper =
      Executors.newSingleThreadScheduledExecutor(Threads.named("faro-sweeper"));

  ShuffleResources(
      ExecutorRuntime runtime,
      PeerDirectory directory,
      OutputFiles.Locator locator,
      Scheduling scheduling) {
    this.runtime = runtime;
    this.scheduling = scheduling;
    Settings settings = runtime.settings();
    BudgetSplit split = runtime.split();
    MapOutputs outputs =
        new MapOutputs(
            locator, settings.spark(), runtime.budget(), settings.get(Setting.MAX_OPEN_OUTPUTS));
    // Apart from the registration of outputs, which waits for disks.
    Executor forBuffers = pool("faro-buffers", 1);
    registration = pool(Scheduling.REGISTRATION, 1);
    packBuffers =
        new BufferPool(split.bufferBytes(), split.packBuffers(), Access.LOCAL, forBuffers);
    regions =
        new RegionCache(
            outputs,
            runtime.outputBudget(),
            settings.get(Setting.MIN_REGISTERED_OUTPUT),
            registration);
    runtime.outputBudget().onShrink(regions::fitBudget);
    OwnerService owner =
        new OwnerService(
            outputs,
            regions,
            packBuffers,
            settings.timeoutMs(),
            pool("faro-lookup", 1),
            pool("faro-pack", split.packBuffers()));
    RpcClient client = new RpcClient(settings.timeoutMs());
    RpcDispatcher dispatcher = new RpcDispatcher(client, owner, settings.timeoutMs());
    transports =
        runtime.serve(
            dispatcher::receiverFor, () -> runInBackground(sweeper, dispatcher::makeRoom));
    expectedReaders = new ExpectedReaders(settings, transports, directory);
    forFetching =
        new ExecutorFetchResources(
            settings,
            outputs,
            new Peers(
                settings, directory, transports, client, dispatcher, split.outboundConnections()),
            new BufferPool(
                split.bufferBytes(), split.readerBuffers(), Access.REMOTE_WRITE, forBuffers),
            scheduling.clock());
    var unused =
        sweeper.scheduleWithFixedDelay(this::sweep, SWEEP_MS, SWEEP_MS, TimeUnit.MILLISECONDS);
  }

  private ExecutorService pool(String name, int threads) {
    ExecutorService pool = scheduling.pool(name, threads);
    pools.add(pool);
    return pool;
  }

  private static void runInBackground(Executor threads, Runnable work) {
    try {
      threads.execute(work);
    } catch (RejectedExecutionException e) {
      LOG.debug("The executor is stopping", e);
    }
  }

  /** Tells the directory where this executor listens, now and whenever that changes. */
  void announce(String executorId, List<String> localDirs, Consumer<PeerInfo> directory) {
    AtomicReference<@Nullable PeerAddress> announced = new AtomicReference<>();
    Runnable ifChanged =
        () -> {
          PeerAddress address = PeerAddress.of(transports);
          if (!address.equals(announced.get())) {
            directory.accept(
                new PeerInfo(executorId, packBuffers.bufferBytes(), localDirs, address));
            announced.set(address);
          }
        };
    ifChanged.run();
    announceIfChanged = ifChanged;
  }

  /** If remote readers are to come, this registers in the background what they will need. */
  void onOutputWritten(int shuffleId, long mapId) {
    if (!expectedReaders.arePossible()) {
      return;
    }
    runInBackground(
        registration,
        () -> {
          try {
            expectedReaders
                .transport()
                .ifPresent(
                    transport -> {
                      packBuffers.prepare(transport);
                      forFetching.buffers().prepare(transport);
                      regions.expectReaders(transport, shuffleId, mapId);
                    });
          } catch (Exception e) { // Spark's RPC throws checked exceptions that it does not declare.
            // Spark would end the executor for an exception that no thread catches.
            LOG.debug("An output is registered only when it is asked for", e);
          }
        });
  }

  ExecutorFetchResources forFetching() {
    return forFetching;
  }

  Budget budget() {
    return runtime.budget();
  }

  HeldResources holdings() {
    return HeldResources.of(
        budget(),
        packBuffers.borrowed() + forFetching.buffers().borrowed(),
        forFetching.outputs().size(),
        forFetching.peers().descriptors());
  }

  /** Lets go of everything that belongs to a shuffle. */
  void forget(int shuffleId) {
    regions.withdraw(shuffleId);
    forFetching.peers().forget(shuffleId);
    forFetching.outputs().forget(shuffleId);
  }

  private void sweep() {
    try {
      long idleMs = runtime.settings().get(Setting.IDLE_TIMEOUT);
      forFetching.peers().closeIdle(idleMs);
      forFetching.buffers().trim(idleMs);
      packBuffers.trim(idleMs);
      regions.withdrawIdle(idleMs);
      forFetching.outputs().closeIdle(idleMs);
      announceIfChanged.run();
    } catch (Exception e) { // Spark's RPC throws checked exceptions that it does not declare.
      LOG.warn("Cannot free idle resources, or announce a new address", e);
    }
  }

  @Override
  public void close() {
    stopThreads();
    runtime.close(); // Before the buffers, so that no transfer touches one that has been freed.
    closeKeepingRuntime();
  }

  private void stopThreads() {
    pools.forEach(ExecutorService::shutdownNow);
    try {
      for (ExecutorService pool : pools) {
        pool.awaitTermination(5, TimeUnit.SECONDS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** For resources that no peer has heard of. The runtime may have other users. */
  void closeKeepingRuntime() {
    sweeper.shutdown();
    stopThreads();
    regions.close();
    packBuffers.close();
    forFetching.buffers().close();
    forFetching.outputs().close();
  }
}
