package io.faro.transport.verbs;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.RdmaCmId;
import io.faro.transport.Budget;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What all connections on one RDMA device share. */
final class VerbsDevice {
  /** About what a card pins for one connection's queues, with its share of a completion queue. */
  private static final long QUEUE_BYTES = 32 << 10;

  private static final AtomicInteger OPENED = new AtomicInteger();

  /** How many transports of this process have each device open, by its context. */
  private static final Map<Long, Integer> USERS = new HashMap<>();

  private final RdmaCmId anchor;
  private final DeviceLimits limits;
  private final ProtectionDomain domain;
  private final List<CompletionLoop> loops = new ArrayList<>();
  private final Budget budget;
  private long completionBytes;
  private @Nullable IbvPd emptyDomain;
  private volatile boolean gone;
  private volatile boolean removed;

  /**
   * @param anchor an id on the device that does nothing else. It keeps librdmacm from closing the
   *     device, and hears of its removal.
   */
  private VerbsDevice(RdmaCmId anchor, int slots, Budget budget) throws IOException {
    this.anchor = anchor;
    this.budget = budget;
    long handle = Native.handle(anchor);
    limits = DeviceLimits.of(Native.deviceLimits(handle));
    domain =
        new ProtectionDomain(
            anchor.getVerbs(),
            1 + Math.floorMod(OPENED.getAndIncrement(), DeviceKeys.MAX_DEVICE),
            Native.isIwarp(handle),
            slots);
    synchronized (USERS) {
      USERS.merge(Native.context(handle), 1, Integer::sum);
    }
  }

  /**
   * The memlock limit and the budget are shared by {@code devices}. A device's queues take a
   * quarter of its part of the limit, and its completion queues are set aside in the budget.
   */
  static VerbsDevice open(
      RdmaCmId anchor, Regions regions, int threads, Budget budget, long devices)
      throws IOException {
    long memlockBytes = Memlock.limitBytes() / devices;
    VerbsDevice device = new VerbsDevice(anchor, regions.slots(), budget);
    int each =
        device.limits.connectionsOfAQueue(
            Math.min(budget.maxConnections(), memlockBytes / 4 / QUEUE_BYTES),
            budget.maxBytes(),
            devices,
            threads);
    device.completionBytes = threads * device.limits.completionQueueBytes(each);
    budget.setAside(device.completionBytes);
    try {
      device.emptyDomain = anchor.getVerbs().allocPd();
      for (int i = 0; i < threads; i++) {
        device.loops.add(new CompletionLoop(anchor.getVerbs(), device.limits, i, each));
      }
      regions.addDevice(device.domain);
      return device;
    } catch (IOException e) {
      device.close(regions);
      throw e;
    }
  }

  RdmaCmId anchor() {
    return anchor;
  }

  DeviceLimits limits() {
    return limits;
  }

  ProtectionDomain domain() {
    return domain;
  }

  CompletionLoop leastBusyLoop() {
    return Collections.max(loops, Comparator.comparingInt(CompletionLoop::room));
  }

  /** Gives an id a queue pair through which nothing can be reached. */
  void createEmptyQueuePair(RdmaCmId id) throws IOException {
    id.createQP(requireNonNull(emptyDomain), loops.get(0).queuePairAttributes(1, 1));
  }

  void markRemoved() {
    removed = true;
    gone = true;
  }

  /** Whether it has been removed or has failed. It takes the device's asynchronous events. */
  boolean checkGone() {
    if (Native.takeFatalEvents(Native.handle(anchor))
        || loops.stream().anyMatch(CompletionLoop::hasStopped)) {
      gone = true;
    }
    return gone;
  }

  /** Call it after the device's connections have closed, and destroy the anchor afterwards. */
  void close(Regions regions) {
    loops.forEach(CompletionLoop::close);
    budget.setAside(-completionBytes);
    regions.removeDevice(domain);
    domain.close();
    if (emptyDomain != null) {
      ProtectionDomain.free(emptyDomain);
    }
    long handle = Native.handle(anchor);
    synchronized (USERS) {
      if (USERS.compute(
                  Native.context(handle),
                  (context, users) -> users == null || users == 1 ? null : users - 1)
              == null
          && removed) {
        Native.releaseRemovedDevice(handle);
      }
    }
  }
}
