package io.faro.shuffle;

import io.faro.shuffle.conf.Setting;
import io.faro.shuffle.conf.Settings;
import io.faro.shuffle.conf.Shares;
import io.faro.shuffle.fetch.BlockSources;
import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.files.OutputFiles;
import io.faro.shuffle.metrics.Holdings;
import io.faro.shuffle.peers.Directory;
import io.faro.shuffle.peers.PeerInfo;
import io.faro.shuffle.peers.Peers;
import io.faro.shuffle.peers.Switchboard;
import io.faro.shuffle.publish.OwnerService;
import io.faro.shuffle.publish.Publications;
import io.faro.transport.Budget;
import io.faro.transport.BufferPool;
import io.faro.transport.Threads;
import io.faro.transport.Transport;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One executor's transports, pools and caches, as owner and as reader. It needs no SparkEnv. */
final class Node implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Node.class);
  private static final long SWEEP_MS = 1000;

  private final Settings settings;
  private final Budget budget;
  private final List<Transport> transports;
  private final BufferPool staging;
  private final Publications publications;
  private final OwnerService owner;
  private final BlockSources sources;
  private final ScheduledExecutorService sweeper =
      Executors.newSingleThreadScheduledExecutor(Threads.named("faro-sweeper"));

  Node(
      Settings settings,
      Directory directory,
      OutputFiles.Locator locator,
      BiFunction<Budget, Switchboard, List<Transport>> opener) {
    this.settings = settings;
    budget =
        new Budget(
            settings.pinnedBytes(),
            settings.mappedBytes(),
            settings.get(Setting.MAX_REGIONS),
            settings.get(Setting.MAX_CONNECTIONS));
    Switchboard switchboard = new Switchboard(settings.timeoutMs());
    transports = opener.apply(budget, switchboard);
    // Only now is the budget final: a device or the memlock limit may have lowered it.
    Shares shares = Shares.of(budget, settings.get(Setting.MAX_BUFFERS));
    budget.limitConnections(shares.connections(), () -> runInBackground(switchboard::makeRoom));
    MapOutputs outputs =
        new MapOutputs(locator, settings.spark(), budget, settings.get(Setting.MAX_OPEN_OUTPUTS));
    staging = new BufferPool(shares.bufferBytes(), shares.stagingBuffers());
    publications = new Publications(outputs, shares, settings.get(Setting.MIN_REGISTERED_OUTPUT));
    owner = new OwnerService(outputs, publications, staging, settings.timeoutMs());
    switchboard.serveWith(owner);
    sources =
        new BlockSources(
            settings,
            outputs,
            new Peers(settings, directory, transports, switchboard, shares.outboundLinks()),
            new BufferPool(shares.bufferBytes(), shares.readerBuffers()));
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
        executorId,
        PeerInfo.thisHost(),
        staging.bufferBytes(),
        localDirs,
        transports.stream().collect(Collectors.toMap(Transport::name, Transport::address)));
  }

  BlockSources sources() {
    return sources;
  }

  Budget budget() {
    return budget;
  }

  Holdings holdings() {
    return new Holdings(
        budget.pinnedBytes(),
        budget.regions(),
        budget.connections(),
        staging.borrowed() + sources.buffers().borrowed(),
        sources.outputs().size(),
        sources.peers().descriptors());
  }

  /** Lets go of everything that belongs to a shuffle. */
  void forget(int shuffleId) {
    publications.withdraw(shuffleId);
    sources.peers().forget(shuffleId);
    sources.outputs().forget(shuffleId);
  }

  private void sweep() {
    try {
      long idleMs = settings.get(Setting.IDLE_TIMEOUT);
      sources.peers().closeIdle(idleMs);
      sources.buffers().trim(idleMs);
      staging.trim(idleMs);
      publications.withdrawIdle(idleMs);
      sources.outputs().closeIdle(idleMs);
    } catch (RuntimeException e) {
      LOG.warn("Cannot free idle resources", e);
    }
  }

  @Override
  public void close() {
    sweeper.shutdown();
    owner.close();
    transports.forEach(Transport::close);
    publications.close();
    staging.close();
    sources.buffers().close();
    sources.outputs().close();
  }
}
