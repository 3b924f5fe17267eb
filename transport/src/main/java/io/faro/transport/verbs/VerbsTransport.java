package io.faro.transport.verbs;

import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Receiver;
import io.faro.transport.Region;
import io.faro.transport.Secret;
import io.faro.transport.Threads;
import io.faro.transport.Transport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * RDMA over InfiniBand, RoCE or iWARP, through reliable queue pairs, on all of the host's suitable
 * ports.
 */
public final class VerbsTransport implements Transport {
  public static final String NAME = "verbs";
  private static final Logger LOG = LoggerFactory.getLogger(VerbsTransport.class);
  private static final long MIN_MEMLOCK_BYTES = 1 << 20;
  private static final long SCAN_MS = 1000;

  private final EventChannel channel;
  private final Regions regions;
  private final Ports ports;
  private final Connector connector;
  private final Semaphore scanWanted = new Semaphore(0);
  private final Thread scanner = Threads.named("faro-verbs-ports").newThread(this::keepScanning);
  private final AtomicBoolean closed = new AtomicBoolean();

  private VerbsTransport(
      EventChannel channel, Regions regions, Ports ports, Budget budget, Receiver receiver) {
    this.channel = channel;
    this.regions = regions;
    this.ports = ports;
    connector =
        new Connector(
            channel,
            ports,
            new VerbsConnection.Shared(regions, budget, receiver),
            scanWanted::release);
  }

  /** {@link #open} does this too. */
  public static void loadLibrary() throws IOException {
    Native.load();
  }

  /**
   * Opens every usable port, and lowers {@code budget} to what the devices and the memlock limit
   * allow.
   *
   * @throws IOException with the cause and its fix, if this host cannot do RDMA
   */
  public static VerbsTransport open(
      VerbsOptions options, Secret secret, Budget budget, Receiver receiver) throws IOException {
    if (!Object.class.getModule().isExported("sun.nio.ch", VerbsTransport.class.getModule())) {
      throw new IOException(
          "DiSNI needs Java to start with --add-opens=java.base/sun.nio.ch=ALL-UNNAMED");
    }
    VerbsOptions.checkNetwork(options.network());
    Native.load();
    long memlock = Memlock.limitBytes();
    if (memlock < MIN_MEMLOCK_BYTES) {
      throw new IOException(
          "The memlock limit is " + memlock / 1024 + " KiB and RDMA needs 1 MiB; " + Memlock.FIX);
    }
    EventChannel channel = openChannel(options);
    Regions regions =
        new Regions(
            budget,
            (int)
                Math.min(
                    Math.min(DeviceKeys.MAX_SLOTS, budget.maxRegions()),
                    memlock / Budget.pinnedSize(1)));
    VerbsTransport transport =
        new VerbsTransport(
            channel,
            regions,
            new Ports(channel, regions, options, secret, budget),
            budget,
            receiver);
    try {
      transport.ports.scan(transport.connector::closeIf);
      if (transport.address().isEmpty() && !options.awaitsPorts()) {
        throw transport.ports.whyNone();
      }
    } catch (IOException e) {
      transport.close();
      throw e;
    }
    if (transport.address().isEmpty()) {
      LOG.warn(
          "Faro cannot use RDMA until this changes: {}", transport.ports.whyNone().getMessage());
    }
    limitPinning(budget, memlock, transport.ports);
    transport.scanner.start();
    return transport;
  }

  private static EventChannel openChannel(VerbsOptions options) throws IOException {
    try {
      return new EventChannel(options);
    } catch (IOException e) {
      throw new IOException(
          "Cannot open an RDMA device: "
              + e.getMessage()
              + ". Check that ibv_devinfo lists one and that /dev/infiniband/rdma_cm is accessible",
          e);
    }
  }

  /**
   * The kernel counts a region once for each device. Queues are pinned outside the budget, so a
   * quarter of the limit is left for them. A device that comes later is used only if it fits too.
   */
  private static void limitPinning(Budget budget, long memlock, Ports ports) {
    int devices = Math.max(1, ports.deviceCount());
    long pinnable = memlock == Long.MAX_VALUE ? memlock : memlock / 4 * 3 / devices;
    if (pinnable < budget.maxBytes()) {
      LOG.warn(
          "The memlock limit of {} KiB lets Faro pin only {} of {} KiB; {}",
          memlock / 1024,
          pinnable / 1024,
          budget.maxBytes() / 1024,
          Memlock.FIX);
    }
    budget.tighten(pinnable, Integer.MAX_VALUE);
    ports.limitDevices(memlock / 4 * 3 / Math.max(1, budget.maxBytes()));
  }

  private void keepScanning() {
    try {
      while (true) {
        var unused = scanWanted.tryAcquire(SCAN_MS, TimeUnit.MILLISECONDS);
        if (closed.get()) {
          return;
        }
        scan();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void scan() {
    String before = address();
    try {
      ports.scan(connector::closeIf);
    } catch (IOException | RuntimeException e) {
      LOG.debug("Cannot scan the RDMA ports", e);
    }
    if (!address().equals(before)) {
      LOG.warn(
          "Faro's RDMA ports have changed. It now listens on [{}], and cannot use {}",
          address(),
          ports.problems());
    }
  }

  /** A sentence for each address in use, which says why it was chosen. */
  public List<String> describePorts() {
    return ports.listeners().describe();
  }

  /** For each address that was tried and is not in use, the reason. */
  public List<String> describeUnusedAddresses() {
    return ports.problems();
  }

  @Override
  public boolean reaches(String host, String address) {
    try {
      return !Routes.between(ports.listeners().sources(), Endpoint.parse(address)).isEmpty();
    } catch (IOException e) {
      return true; // Connecting names the fault.
    }
  }

  @Override
  public String name() {
    return NAME;
  }

  /** See {@link Endpoint}. It is empty while no port is usable. */
  @Override
  public String address() {
    return ports.listeners().address();
  }

  @Override
  public boolean addressesChange() {
    return true;
  }

  @Override
  public Region allocate(int sizeBytes, Access access) throws IOException {
    return regions.allocate(sizeBytes, access);
  }

  @Override
  public Region register(Path file) throws IOException {
    return regions.register(file);
  }

  @Override
  public boolean registersFilesInPlace() {
    return regions.pinsFiles();
  }

  @Override
  public CompletableFuture<Connection> connect(String address, Deadline deadline) {
    try {
      return connector.connect(Endpoint.parse(address), deadline);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  @Override
  public void close() {
    if (!closed.getAndSet(true)) {
      scanWanted.release();
      Threads.join(scanner);
      connector.close();
      regions.close();
      // A thread that has not ended may still use the devices.
      if (!scanner.isAlive() && connector.hasStopped()) {
        ports.close();
        channel.close();
      }
    }
  }

  @Override
  public String toString() {
    return NAME + " at " + address();
  }
}
