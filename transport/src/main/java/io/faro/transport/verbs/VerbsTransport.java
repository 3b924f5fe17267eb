package io.faro.transport.verbs;

import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Receiver;
import io.faro.transport.Region;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** RDMA over RoCE or InfiniBand, through reliable queue pairs. */
public final class VerbsTransport implements Transport {
  public static final String NAME = "verbs";
  private static final Pattern ADDRESS = Pattern.compile("(\\d+\\.\\d+\\.\\d+\\.\\d+):(\\d{1,5})");

  private final Listener listener;
  private final Device device;
  private final Connector connector;
  private final AtomicBoolean closed = new AtomicBoolean();

  private VerbsTransport(Listener listener, Device device, Connector connector) {
    this.listener = listener;
    this.device = device;
    this.connector = connector;
  }

  /** Whether the kernel knows any RDMA device. Cheap: it loads no library. */
  public static boolean hostHasDevice() {
    String[] devices = new File("/sys/class/infiniband").list();
    return devices != null && devices.length > 0;
  }

  /** {@link #open} does this too. */
  public static void loadLibrary() throws IOException {
    Native.load();
  }

  /**
   * Opens the first usable device, and lowers {@code budget} to what it and the memlock limit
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
    Native.load();
    EventChannel channel;
    try {
      channel = new EventChannel(options.trafficClass());
    } catch (IOException e) {
      throw new IOException(
          "Cannot open an RDMA device: "
              + e.getMessage()
              + ". Check that ibv_devinfo lists one and that /dev/infiniband/rdma_cm is accessible",
          e);
    }
    Listener listener = null;
    try {
      listener = Listener.open(channel, options);
      Device device = Device.open(listener.id(), options.completionThreads(), budget, receiver);
      return new VerbsTransport(listener, device, new Connector(channel, listener, device, secret));
    } catch (IOException e) {
      if (listener != null) {
        channel.destroy(listener.id());
      }
      channel.close();
      throw e;
    }
  }

  @Override
  public boolean reaches(String host, String address) {
    return true;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public String address() {
    return listener.address().getHostAddress() + ":" + listener.port();
  }

  @Override
  public Region allocate(int sizeBytes, Access access) throws IOException {
    return device.domain().allocate(sizeBytes, access);
  }

  @Override
  public Region register(Path file) throws IOException {
    return device.domain().register(file);
  }

  @Override
  public CompletableFuture<Connection> connect(String address, Deadline deadline) {
    try {
      Matcher parts = ADDRESS.matcher(address);
      if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65535) {
        throw new IOException("Not an IPv4 address and port: " + address);
      }
      InetAddress host = InetAddress.getByName(parts.group(1));
      return connector.connect(
          new InetSocketAddress(host, Integer.parseInt(parts.group(2))), deadline);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  @Override
  public void close() {
    if (!closed.getAndSet(true)) {
      connector.close();
      device.close();
    }
  }

  @Override
  public String toString() {
    return NAME + " on " + listener.deviceName() + " at " + address();
  }
}
