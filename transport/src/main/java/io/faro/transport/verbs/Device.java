package io.faro.transport.verbs;

import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.RdmaCmId;
import io.faro.transport.Budget;
import io.faro.transport.Receiver;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.slf4j.LoggerFactory;

/** What all connections on one RDMA device share. */
record Device(
    DeviceLimits limits,
    ProtectionDomain domain,
    List<CompletionLoop> loops,
    Budget budget,
    Receiver receiver)
    implements AutoCloseable {
  /**
   * About what a card pins for one connection's queues, its share of a completion queue included.
   */
  private static final long QUEUE_BYTES = 32 << 10;

  private static final long MIN_MEMLOCK_BYTES = 1 << 20;

  static Device open(RdmaCmId bound, int threads, Budget budget, Receiver receiver)
      throws IOException {
    long memlock = Memlock.limitBytes();
    if (memlock < MIN_MEMLOCK_BYTES) {
      throw new IOException(
          "The memlock limit is " + memlock / 1024 + " KiB and RDMA needs 1 MiB; " + Memlock.FIX);
    }
    // Queues are pinned outside the budget, so a quarter of the limit is left for them.
    int connections = (int) Math.min(budget.maxConnections(), memlock / 4 / QUEUE_BYTES);
    DeviceLimits limits = DeviceLimits.of(Native.deviceLimits(Native.handle(bound)));
    IbvContext context = bound.getVerbs();
    Device device =
        new Device(
            limits, new ProtectionDomain(context, budget), new ArrayList<>(), budget, receiver);
    try {
      for (int i = 0; i < threads; i++) {
        device.loops.add(
            new CompletionLoop(context, limits, i, (connections + threads - 1) / threads));
      }
    } catch (IOException e) {
      device.close();
      throw e;
    }
    long pinnable = memlock / 4 * 3;
    if (pinnable < budget.maxBytes()) {
      LoggerFactory.getLogger(Device.class)
          .warn(
              "The memlock limit of {} KiB lets Faro pin only {} of {} KiB; {}",
              memlock / 1024,
              pinnable / 1024,
              budget.maxBytes() / 1024,
              Memlock.FIX);
    }
    budget.tighten(pinnable, limits.maxRegions());
    return device;
  }

  CompletionLoop leastBusyLoop() {
    return Collections.max(loops, Comparator.comparingInt(CompletionLoop::room));
  }

  @Override
  public void close() {
    loops.forEach(CompletionLoop::close);
    domain.close();
  }
}
