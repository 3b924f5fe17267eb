package io.faro.transport.verbs;

import com.ibm.disni.verbs.IbvMr;
import io.faro.transport.Access;
import io.faro.transport.Mappings;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Memory, and its registration with each device. Thread-safe. */
final class VerbsRegion implements Region {
  /** Where the memory comes from. */
  enum Backing {
    ANONYMOUS,
    FILE
  }

  private final ByteBuffer memory;
  private final long address;
  private final Backing backing;
  private final Access access;
  private final int slot;
  private final Consumer<VerbsRegion> onRevoked;
  private final Map<ProtectionDomain, IbvMr> registrations = new ConcurrentHashMap<>(2);
  private volatile RemoteRegion remote;
  private boolean hasKey;
  private boolean stillPinned;
  private boolean revoked;

  /**
   * {@code serial} tells it from the slot's earlier regions for as long as no device has given it
   * an rkey.
   */
  VerbsRegion(
      ByteBuffer memory,
      Backing backing,
      Access access,
      int slot,
      int serial,
      Consumer<VerbsRegion> onRevoked) {
    this.memory = memory;
    this.backing = backing;
    this.access = access;
    this.slot = slot;
    this.onRevoked = onRevoked;
    address = Native.addressOf(memory);
    remote =
        new RemoteRegion(
            DeviceKeys.key(slot, DeviceKeys.NO_DEVICE, serial), address, memory.capacity());
  }

  synchronized void registerWith(ProtectionDomain domain) throws IOException {
    if (revoked || domain.isRetired() || registrations.containsKey(domain)) {
      return;
    }
    IbvMr registration = domain.register(memory, access, backing == Backing.FILE);
    registrations.put(domain, registration);
    if (access != Access.LOCAL) {
      if (!hasKey) {
        remote =
            new RemoteRegion(
                DeviceKeys.key(slot, domain.number(), registration.getRkey()),
                address,
                memory.capacity());
        hasKey = true;
      }
      domain.publish(remote.key(), registration);
    }
  }

  /** From now on peers may hear of the key, so it stays as it is. */
  synchronized void fixKey() {
    hasKey = true;
  }

  synchronized void deregisterFrom(ProtectionDomain domain) {
    IbvMr registration = registrations.remove(domain);
    if (registration != null) {
      domain.withdraw(remote.key());
      stillPinned |= !ProtectionDomain.deregister(registration);
    }
  }

  /**
   * Takes the region from all devices, and leaves its memory. Returns whether this call has made
   * that memory free to go.
   */
  synchronized boolean revoke() {
    if (revoked) {
      return false;
    }
    revoked = true;
    List.copyOf(registrations.keySet()).forEach(this::deregisterFrom);
    onRevoked.accept(this);
    return !stillPinned;
  }

  int localKey(ProtectionDomain domain) throws IOException {
    IbvMr registration = registrations.get(domain);
    if (registration == null) {
      throw new IOException("The region is closed, or its device has gone");
    }
    return registration.getLkey();
  }

  long address() {
    return address;
  }

  int slot() {
    return slot;
  }

  @Override
  public ByteBuffer memory() {
    return memory;
  }

  @Override
  public RemoteRegion remote() {
    return remote;
  }

  @Override
  public void close() {
    if (revoke()) {
      if (backing == Backing.FILE) {
        Mappings.free(memory);
      } else {
        Native.free(memory);
      }
    }
  }
}
