package io.faro.moe.exchange.group;

import static java.util.Objects.requireNonNull;

import io.faro.moe.backend.Backend;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/** Device memory that ranks of this process use together. The last of them to let go frees it. */
final class SharedDeviceMemory {
  private record Holding(Backend owner, long address, int users) {}

  private static final Map<String, Holding> HELD = new HashMap<>();

  private SharedDeviceMemory() {}

  /** Returns the name by which other ranks retain it. The caller holds it once. */
  static synchronized String publish(Backend owner, long address) {
    String name = UUID.randomUUID().toString();
    HELD.put(name, new Holding(owner, address, 1));
    return name;
  }

  static synchronized long retain(String name) throws IOException {
    Holding held =
        HELD.computeIfPresent(
            name, (key, old) -> new Holding(old.owner(), old.address(), old.users() + 1));
    if (held == null) {
      throw new IOException("A rank has left during set-up");
    }
    return held.address();
  }

  static synchronized void release(String name) {
    Holding held = requireNonNull(HELD.remove(name));
    if (held.users() > 1) {
      HELD.put(name, new Holding(held.owner(), held.address(), held.users() - 1));
    } else {
      held.owner().free(held.address());
    }
  }
}
