package io.faro.moe;

import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.exchange.group.ExchangeOptions;
import io.faro.moe.exchange.group.ResidentPolicy;
import io.faro.moe.exchange.group.TransportSource;
import io.faro.transport.registry.TransportOptions;
import io.faro.transport.registry.TransportType;
import io.faro.transport.verbs.VerbsOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** How a rank waits for its peers and reaches them. It is immutable. */
public final class MoeOptions {
  /** A minute for each wait, the fastest path to each peer, and the transports shm and verbs. */
  public static final MoeOptions DEFAULTS = new MoeOptions();

  private long timeoutMs = 60_000;
  private Runnable throwIfCancelled = () -> {};
  private boolean transportOnly;
  private LowLatency lowLatency = LowLatency.AUTO;
  private List<String> transports = List.of("shm", "verbs");
  private Path shmFolder = TransportOptions.DEFAULTS.shmFolder();
  private VerbsOptions verbs = VerbsOptions.DEFAULTS;
  private String oneHostBecause = "";

  private MoeOptions() {}

  private MoeOptions changed(Consumer<MoeOptions> change) {
    MoeOptions copy = new MoeOptions();
    copy.timeoutMs = timeoutMs;
    copy.throwIfCancelled = throwIfCancelled;
    copy.transportOnly = transportOnly;
    copy.lowLatency = lowLatency;
    copy.transports = transports;
    copy.shmFolder = shmFolder;
    copy.verbs = verbs;
    copy.oneHostBecause = oneHostBecause;
    change.accept(copy);
    return copy;
  }

  /** The deadline of each wait for a peer or for the device. */
  public MoeOptions withTimeout(Duration timeout) {
    if (timeout.toMillis() < 1) {
      throw new IllegalArgumentException(
          "The time-out is " + timeout + ", but it must be 1 ms or more");
    }
    return changed(copy -> copy.timeoutMs = timeout.toMillis());
  }

  /** Waits call this now and then, from any thread, and end with what it throws. */
  public MoeOptions withCancellation(Runnable throwIfCancelled) {
    return changed(copy -> copy.throwIfCancelled = throwIfCancelled);
  }

  /** With true, all peers are reached as those on other hosts are. */
  public MoeOptions withTransportOnly(boolean transportOnly) {
    return changed(copy -> copy.transportOnly = transportOnly);
  }

  /** The default is {@link LowLatency#AUTO}. */
  public MoeOptions withLowLatency(LowLatency lowLatency) {
    return changed(copy -> copy.lowLatency = Objects.requireNonNull(lowLatency, "lowLatency"));
  }

  /** "shm", "verbs" or both, in order of preference. */
  public MoeOptions withTransports(List<String> names) {
    if (names.isEmpty() || !TransportType.names().containsAll(names)) {
      throw new IllegalArgumentException(
          "The transports are " + names + ", but they must be shm, verbs or both");
    }
    return changed(copy -> copy.transports = names.stream().distinct().toList());
  }

  /** Where shm makes its private folder. */
  public MoeOptions withShmFolder(Path folder) {
    return changed(copy -> copy.shmFolder = folder.toAbsolutePath());
  }

  /**
   * Where to do RDMA.
   *
   * @param network an interface name or an IPv4 subnet; empty for any
   * @param trafficClass the RoCE traffic class, or -1 for the system's
   */
  public MoeOptions withRdma(String network, int trafficClass) {
    VerbsOptions.checkNetwork(network);
    if (trafficClass < -1 || trafficClass > 255) {
      throw new IllegalArgumentException(
          "The traffic class is " + trafficClass + ", but it must be -1 to 255");
    }
    return changed(copy -> copy.verbs = new VerbsOptions(network, "", 0, trafficClass, 1));
  }

  /** Refuses ranks on different hosts, giving this reason, before any row moves. */
  public MoeOptions withinOneHost(String because) {
    return changed(
        copy -> copy.oneHostBecause = because.isEmpty() ? "the options forbid that" : because);
  }

  ExchangeOptions forExchange(Rendezvous rendezvous) {
    return new ExchangeOptions(
        rendezvous.rank(),
        rendezvous::allGather,
        new WaitPolicy(timeoutMs, throwIfCancelled),
        transportOnly,
        switch (lowLatency) {
          case AUTO -> ResidentPolicy.IF_ALONE;
          case ON -> ResidentPolicy.ALWAYS;
          case OFF -> ResidentPolicy.NEVER;
        },
        transports,
        new TransportOptions(shmFolder, verbs),
        rendezvous instanceof TransportSource source ? source : TransportSource.OWN,
        oneHostBecause);
  }
}
