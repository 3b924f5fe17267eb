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
import io.faro.transport.Budget;
import io.faro.transport.BufferPool;
import io.faro.transport.PeerAddress;
import io.faro.transport.Threads;
import io.faro.transport.Transport;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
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
  private final OwnerService owner;
  private final ExecutorFetchResources forFetching;
  private final ScheduledExecutorService sweeper =
      Executors.newSingleThreadScheduledExecutor(Threads.named("faro-sweeper"));

  ShuffleResources(ExecutorRuntime runtime, PeerDirectory directory, OutputFiles.Locator locator) {
    this.runtime = runtime;
    Settings settings = runtime.settings();
    BudgetSplit split = runtime.split();
    MapOutputs outputs =
        new MapOutputs(
            locator, settings.spark(), runtime.budget(), settings.get(Setting.MAX_OPEN_OUTPUTS));
    packBuffers = new BufferPool(split.bufferBytes(), split.packBuffers());
    regions =
        new RegionCache(
            outputs, runtime.outputBudget(), settings.get(Setting.MIN_REGISTERED_OUTPUT));
    runtime.outputBudget().onShrink(regions::fitBudget);
    owner = new OwnerService(outputs, regions, packBuffers, settings.timeoutMs());
    RpcClient client = new RpcClient(settings.timeoutMs());
    RpcDispatcher dispatcher = new RpcDispatcher(client, owner, settings.timeoutMs());
    transports =
        runtime.serve(dispatcher::receiverFor, () -> runInBackground(dispatcher::makeRoom));
    forFetching =
        new ExecutorFetchResources(
            settings,
            outputs,
            new Peers(
                settings, directory, transports, client, dispatcher, split.outboundConnections()),
            new BufferPool(split.bufferBytes(), split.readerBuffers()));
    var unused =
        sweeper.scheduleWithFixedDelay(this::sweep, SWEEP_MS, SWEEP_MS, TimeUnit.MILLISECONDS);
  }

  private void runInBackground(Runnable work) {
    try {
      sweeper.execute(work);
    } catch (RejectedExecutionException e) {
      LOG.debug("The executor is stopping", e);
    }
  }

  PeerInfo describe(String executorId, List<String> localDirs) {
    return new PeerInfo(
        executorId, packBuffers.bufferBytes(), localDirs, PeerAddress.of(transports));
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
    } catch (RuntimeException e) {
      LOG.warn("Cannot free idle resources", e);
    }
  }

  @Override
  public void close() {
    owner.close();
    runtime.close(); // Before the buffers, so that no transfer touches one that has been freed.
    closeKeepingRuntime();
  }

  /** For resources that no peer has heard of. The runtime may have other users. */
  void closeKeepingRuntime() {
    sweeper.shutdown();
    owner.close();
    regions.close();
    packBuffers.close();
    forFetching.buffers().close();
    forFetching.outputs().close();
  }
}
