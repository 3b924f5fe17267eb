package io.faro.moe;

import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.exchange.group.ExchangeOptions;
import io.faro.moe.exchange.group.ResidentPolicy;
import io.faro.moe.exchange.group.TransportSource;
import io.faro.transport.registry.Sealing;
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
  private String network = "";
  private int trafficClass = -1;
  private int port;
  private int completionThreads = 1;
  private long ackTimeoutMs = VerbsOptions.DEFAULT_ACK_TIMEOUT_MS;
  private Sealing sealing = Sealing.AUTO;

  private MoeOptions() {}

  private MoeOptions changed(Consumer<MoeOptions> change) {
    MoeOptions copy = new MoeOptions();
    copy.timeoutMs = timeoutMs;
    copy.throwIfCancelled = throwIfCancelled;
    copy.transportOnly = transportOnly;
    copy.lowLatency = lowLatency;
    copy.transports = transports;
    copy.shmFolder = shmFolder;
    copy.network = network;
    copy.trafficClass = trafficClass;
    copy.port = port;
    copy.completionThreads = completionThreads;
    copy.ackTimeoutMs = ackTimeoutMs;
    copy.sealing = sealing;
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
    return changed(
        copy -> {
          copy.network = network;
          copy.trafficClass = trafficClass;
        });
  }

  /** About how long a card waits before it sends a packet again. */
  public MoeOptions withAckTimeout(Duration timeout) {
    if (timeout.toMillis() < 1) {
      throw new IllegalArgumentException(
          "The ACK time-out is " + timeout + ", but it must be 1 ms or more");
    }
    return changed(copy -> copy.ackTimeoutMs = timeout.toMillis());
  }

  /** The rdma_cm port, or 0 for any free one, and the completion threads of each device. */
  public MoeOptions withRdmaPort(int port, int completionThreads) {
    if (port < 0 || port > 65535 || completionThreads < 1) {
      throw new IllegalArgumentException(
          "The port is %s and the completion threads are %s, but they must be 0 to 65535, and 1 or more"
              .formatted(port, completionThreads));
    }
    return changed(
        copy -> {
          copy.port = port;
          copy.completionThreads = completionThreads;
        });
  }

  /** "auto" seals what crosses RDMA, "always" shared memory too, and "off" nothing. */
  public MoeOptions withSealing(String sealing) {
    return changed(copy -> copy.sealing = Sealing.named(sealing));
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
        new TransportOptions(
            shmFolder,
            new VerbsOptions(
                network, "", port, trafficClass, completionThreads, ackTimeoutMs, false),
            sealing),
        rendezvous instanceof TransportSource source ? source : TransportSource.OWN);
  }
}
