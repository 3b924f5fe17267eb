package io.faro.transport.verbs;

import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.Mappings;
import io.faro.transport.WindowedFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A transport's regions, under the budget. Each is registered with every device, also with one that
 * comes later. Thread-safe.
 */
final class Regions implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Regions.class);
  private static final int EFAULT = 14;

  private interface Memory {
    ByteBuffer create() throws IOException;
  }

  private final Budget budget;
  private final int slots;
  private final BitSet takenSlots = new BitSet();
  private final AtomicInteger serials = new AtomicInteger();

  /** For each region, whether it is for all devices. */
  private final Map<VerbsRegion, Boolean> live = new ConcurrentHashMap<>();

  /**
   * No lock guards it, so a registration that waits for a disk holds up no other. A new region is
   * {@link #live} before it looks here, and a change is made here before it looks there. So at
   * least one of the two sees the other.
   */
  private final List<ProtectionDomain> domains = new CopyOnWriteArrayList<>();

  private int lastSlot = -1;
  private volatile boolean closed;
  private volatile boolean pinsFiles = true;

  Regions(Budget budget, int slots) {
    this.budget = budget;
    this.slots = slots;
  }

  int slots() {
    return slots;
  }

  VerbsRegion allocate(int sizeBytes, Access access) throws IOException {
    return add(
        sizeBytes, access, VerbsRegion.Backing.ANONYMOUS, () -> Native.allocate(sizeBytes), null);
  }

  /** A private region that only one device knows. */
  VerbsRegion allocateOn(ProtectionDomain domain, int sizeBytes) throws IOException {
    return add(
        sizeBytes,
        Access.LOCAL,
        VerbsRegion.Backing.ANONYMOUS,
        () -> Native.allocate(sizeBytes),
        domain);
  }

  /**
   * Before Linux 6.2, only writable pages can be pinned. Those of a file would then be written to
   * disk again, so such a kernel gets a copy.
   */
  VerbsRegion register(Path file) throws IOException {
    int sizeBytes = Mappings.mappableSize(file);
    if (pinsFiles) {
      try {
        return add(
            sizeBytes,
            Access.REMOTE_READ,
            VerbsRegion.Backing.FILE,
            () -> Mappings.map(file, 0, sizeBytes, false),
            null);
      } catch (IOException e) {
        // A file that has shrunk gives the same error.
        if (!Native.hasErrno(e, EFAULT) || Files.size(file) != sizeBytes) {
          throw e;
        }
        pinsFiles = false;
        LOG.info(
            "This kernel cannot pin a file without writing it again, so map outputs travel by WRITE");
      }
    }
    VerbsRegion copy = allocate(sizeBytes, Access.REMOTE_READ);
    try (WindowedFile source = new WindowedFile(file, sizeBytes, budget)) {
      source.read(0, copy.memory(), 0, sizeBytes);
      return copy;
    } catch (IOException e) {
      copy.close();
      throw e;
    }
  }

  /** Without a device, nothing would show that the kernel cannot. */
  boolean pinsFiles() {
    return pinsFiles && !domains.isEmpty();
  }

  private VerbsRegion add(
      int sizeBytes,
      Access access,
      VerbsRegion.Backing backing,
      Memory memory,
      @Nullable ProtectionDomain only)
      throws IOException {
    budget.reserveRegion(sizeBytes);
    int slot = -1;
    VerbsRegion region = null;
    try {
      slot = takeSlot();
      region =
          new VerbsRegion(
              memory.create(), backing, access, slot, serials.incrementAndGet(), this::forget);
      live.put(region, only == null);
      if (closed || (only != null && only.isRetired())) {
        throw new IOException("The verbs transport or its device is closed");
      }
      for (ProtectionDomain domain : only == null ? domains : List.of(only)) {
        registerUnlessGone(region, domain);
      }
      region.fixKey();
      return region;
    } catch (IOException e) {
      if (region != null) {
        region.close();
      } else {
        release(slot, sizeBytes);
      }
      throw e;
    }
  }

  /** A device that is being removed must not keep a region from the others. */
  private static void registerUnlessGone(VerbsRegion region, ProtectionDomain domain)
      throws IOException {
    try {
      region.registerWith(domain);
    } catch (IOException e) {
      if (!Native.meansDeviceIsGone(e)) {
        throw e;
      }
    }
  }

  /**
   * Slots are used in rotation. Cards hand out old rkeys again, so a slot that came back at once
   * could repeat a key that a peer still remembers.
   */
  private int takeSlot() throws IOException {
    synchronized (takenSlots) {
      int next = takenSlots.nextClearBit(lastSlot + 1);
      int slot = next < slots ? next : takenSlots.nextClearBit(0);
      if (slot == slots) {
        throw new IOException("No room for more than " + slots + " regions; " + Memlock.FIX);
      }
      takenSlots.set(slot);
      lastSlot = slot;
      return slot;
    }
  }

  private void forget(VerbsRegion region) {
    live.remove(region);
    release(region.slot(), region.memory().capacity());
  }

  private void release(int slot, int sizeBytes) {
    if (slot >= 0) {
      synchronized (takenSlots) {
        takenSlots.clear(slot);
      }
    }
    budget.releaseRegion(sizeBytes);
  }

  /**
   * Registers all regions with a new device. If this throws, the caller still calls {@link
   * #removeDevice}.
   */
  void addDevice(ProtectionDomain domain) throws IOException {
    domains.add(domain);
    for (Map.Entry<VerbsRegion, Boolean> region : live.entrySet()) {
      try {
        if (region.getValue()) {
          region.getKey().registerWith(domain);
        }
      } catch (IOException e) {
        if (!Native.hasErrno(e, EFAULT)) {
          throw e;
        }
        LOG.debug("A file cannot be pinned any more, so its READs on the new device will fail", e);
      }
    }
  }

  void removeDevice(ProtectionDomain domain) {
    domain.retire();
    domains.remove(domain);
    live.keySet().forEach(region -> region.deregisterFrom(domain));
  }

  /** Deregisters what is left. A thread may still use that memory, so it stays mapped. */
  @Override
  public void close() {
    closed = true;
    live.keySet().forEach(VerbsRegion::revoke);
  }
}
