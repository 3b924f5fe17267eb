package io.faro.transport.verbs;

import com.ibm.disni.verbs.RdmaCmId;
import io.faro.transport.Budget;
import io.faro.transport.Secret;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a listener on every usable address of the host, and keeps their devices open, while
 * devices, ports and addresses come and go. One thread at a time calls {@link #scan} and {@link
 * #close}; any may call the rest.
 */
final class Ports {
  private static final Logger LOG = LoggerFactory.getLogger(Ports.class);
  private static final int EADDRINUSE = 98;

  /** Ends the connections that start or end at some listeners. */
  interface Connections {
    void closeIf(Predicate<Listener> which, IOException cause);
  }

  /** An address that is bound, on an active port. */
  private record Found(RdmaCmId id, LocalAddress address, Port port) {
    long context() {
      return Native.context(Native.handle(id));
    }
  }

  private final EventChannel channel;
  private final Regions regions;
  private final VerbsOptions options;
  private final NetworkFilter filter;
  private final Secret secret;
  private final Budget budget;
  private final Map<Long, VerbsDevice> devicesByContext = new ConcurrentHashMap<>();
  private final Set<RdmaCmId> disturbedIds = ConcurrentHashMap.newKeySet();
  private final Map<LocalAddress, Integer> lastPortNumbers = new HashMap<>();
  private final Set<String> wantedDevices = new HashSet<>();
  private long maxDevices = Long.MAX_VALUE;
  private volatile Listeners listeners = Listeners.NONE;
  private volatile List<String> problems = List.of();
  private volatile @Nullable String portInUse;

  Ports(EventChannel channel, Regions regions, VerbsOptions options, Secret secret, Budget budget) {
    this.channel = channel;
    this.regions = regions;
    this.options = options;
    this.secret = secret;
    this.budget = budget;
    filter = NetworkFilter.parse(options.network());
  }

  /** They stay valid for as long as the caller holds the channel's lock. */
  Listeners listeners() {
    return listeners;
  }

  /** How many devices have had a wanted address, those with a port that is down included. */
  int deviceCount() {
    return wantedDevices.size();
  }

  /** Call it between two scans. */
  void limitDevices(long most) {
    maxDevices = most;
  }

  /** For each address that is not used, the reason. */
  List<String> problems() {
    return problems;
  }

  /** The cause and its fix, if there is no listener. */
  IOException whyNone() {
    String inUse = portInUse;
    return new IOException(
        inUse != null
            ? inUse
            : "No IP address"
                + (options.network().isEmpty() ? "" : " in '" + options.network() + "'")
                + " is on an active RDMA device "
                + problems
                + "; give the device's interface an address ('rdma link' shows which it is)");
  }

  /** The kernel has reported a removed device or a changed address to no connection's id. */
  void onEvent(RdmaCmId id, boolean isRemoval) {
    if (listeners.withId(id).isPresent()) {
      disturbedIds.add(id);
    }
    if (isRemoval) {
      devicesByContext.values().stream()
          .filter(device -> device.anchor().equals(id))
          .forEach(VerbsDevice::markRemoved);
    }
  }

  void scan(Connections connections) throws IOException {
    List<LocalAddress> addresses = LocalAddress.all();
    List<VerbsDevice> gone =
        devicesByContext.values().stream().filter(VerbsDevice::checkGone).toList();
    List<Listener> lost =
        listeners.all().stream()
            .filter(listener -> gone.contains(listener.device()) || !isSound(listener, addresses))
            .toList();
    withdraw(lost);
    // Where there is no other port, a connection may still outlive a short outage.
    boolean hasOthers = !listeners.all().isEmpty();
    if (!gone.isEmpty() || (hasOthers && !lost.isEmpty())) {
      connections.closeIf(
          listener -> gone.contains(listener.device()) || (hasOthers && lost.contains(listener)),
          new IOException("The RDMA port has gone"));
    }
    gone.forEach(this::closeDevice);
    if (!gone.isEmpty()) {
      DeviceDiscovery.run(
          () -> {
            Native.forgetRemovedDevices();
            return true;
          });
    }
    listeners.all().forEach(listener -> addresses.remove(listener.address()));
    listenOn(addresses);
  }

  private boolean isSound(Listener listener, List<LocalAddress> addresses) {
    return !disturbedIds.contains(listener.id())
        && addresses.contains(listener.address())
        && Native.isPortActive(Native.handle(listener.id()));
  }

  private void withdraw(List<Listener> lost) {
    if (lost.isEmpty()) {
      return;
    }
    synchronized (channel) {
      listeners =
          new Listeners(
              listeners.all().stream().filter(listener -> !lost.contains(listener)).toList(),
              options.preferredHost());
      for (Listener listener : lost) {
        disturbedIds.remove(listener.id());
        channel.destroy(listener.id());
      }
    }
  }

  private void listenOn(List<LocalAddress> addresses) {
    List<String> troubles = new ArrayList<>();
    List<Found> found = new ArrayList<>();
    portInUse = null;
    for (LocalAddress address : addresses) {
      try {
        bind(address).ifPresent(found::add);
      } catch (IOException e) {
        troubles.add(address + ": " + e.getMessage());
      }
    }

    for (Found each : found) {
      try {
        VerbsDevice device = deviceOf(each);
        synchronized (channel) {
          Listener listener = Listener.on(each.id(), each.address(), each.port(), device, secret);
          lastPortNumbers.put(each.address(), listener.socket().getPort());
          listeners =
              new Listeners(
                  Stream.concat(listeners.all().stream(), Stream.of(listener)).toList(),
                  options.preferredHost());
        }
      } catch (IOException e) {
        channel.destroy(each.id());
        troubles.add(each.address() + ": " + e.getMessage());
      }
    }
    problems = List.copyOf(troubles);
  }

  /** Empty if the filter leaves the address out. */
  private Optional<Found> bind(LocalAddress address) throws IOException {
    RdmaCmId id;
    try {
      id = DeviceDiscovery.run(() -> bindToLastPort(address));
    } catch (IOException e) {
      if (Native.hasErrno(e, EADDRINUSE)) {
        portInUse =
            "RDMA port %s is in use on %s; choose another, or 0 for any free one"
                .formatted(options.port(), address);
      } else if (!filter.matches(address, "")) {
        return Optional.empty();
      }
      throw Native.meansDeviceIsGone(e) ? new IOException("no RDMA device", e) : e;
    }
    long handle = Native.handle(id);
    String device = Objects.requireNonNullElse(Native.deviceName(handle), "");
    boolean wanted = filter.matches(address, device);
    if (wanted && !device.isEmpty()) {
      wantedDevices.add(device);
      if (Native.isPortActive(handle)) {
        return Optional.of(
            new Found(id, address, KernelDevices.REAL.port(device, Native.portNumber(handle))));
      }
    }
    channel.destroy(id);
    if (wanted) {
      throw new IOException(
          device.isEmpty() ? "no RDMA device" : "the port of " + device + " is down");
    }
    return Optional.empty();
  }

  /** An address that comes back takes its old port if it can, so what peers know stays true. */
  private RdmaCmId bindToLastPort(LocalAddress address) throws IOException {
    Integer last = lastPortNumbers.get(address);
    if (last != null) {
      try {
        return channel.bind(address.address(), last);
      } catch (IOException e) {
        LOG.debug("Cannot bind to the old port", e);
      }
    }
    return channel.bind(address.address(), options.port());
  }

  private VerbsDevice deviceOf(Found found) throws IOException {
    VerbsDevice known = devicesByContext.get(found.context());
    if (known != null) {
      return known;
    } else if (devicesByContext.size() >= maxDevices) {
      throw new IOException("the memlock limit has no room for a further device; " + Memlock.FIX);
    }
    RdmaCmId anchor = channel.bind(found.address().address(), 0);
    try {
      if (Native.context(Native.handle(anchor)) != found.context()) {
        throw new IOException("its device is changing");
      }
      VerbsDevice device =
          VerbsDevice.open(
              anchor,
              regions,
              options.completionThreads(),
              budget,
              Math.min(maxDevices, deviceCount()));
      budget.tighten(Long.MAX_VALUE, device.limits().maxRegions());
      devicesByContext.put(found.context(), device);
      return device;
    } catch (IOException e) {
      channel.destroy(anchor);
      throw e;
    }
  }

  private void closeDevice(VerbsDevice device) {
    devicesByContext.values().remove(device);
    device.close(regions);
    channel.destroy(device.anchor());
  }

  /** Call it after all connections have closed. */
  void close() {
    withdraw(listeners.all());
    List.copyOf(devicesByContext.values()).forEach(this::closeDevice);
  }
}
