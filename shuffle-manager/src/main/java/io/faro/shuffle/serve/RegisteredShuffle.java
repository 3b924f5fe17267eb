package io.faro.shuffle.serve;

import io.faro.shuffle.protocol.OutputDescriptor;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.Region;
import io.faro.transport.Transport;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What an owner has registered of one shuffle on one transport, and who holds a lease on that. The
 * {@link RegionCache}'s lock guards it.
 */
final class RegisteredShuffle {
  record Key(Transport transport, int shuffleId) {}

  final Key key;
  final long generation;
  final Map<Long, OutputDescriptor> descriptors = new HashMap<>();

  /** The outputs that wait to be registered. */
  final Set<Long> queued = new HashSet<>();

  final List<Region> regions = new ArrayList<>();
  final Map<Connection, Deadline> holders = new LinkedHashMap<>();
  long lastUsedNanos;
  boolean hasBeenRead;

  RegisteredShuffle(Key key, long generation) {
    this.key = key;
    this.generation = generation;
  }

  /** It stops at the first live holder, since there may be one for every executor. */
  boolean isHeld() {
    for (var each = holders.entrySet().iterator(); each.hasNext(); each.remove()) {
      Map.Entry<Connection, Deadline> holder = each.next();
      if (!holder.getValue().hasPassed() && holder.getKey().isOpen()) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether the output needs a try at registration, and is not yet waiting for one. */
  boolean enqueue(long mapId) {
    OutputDescriptor known = descriptors.get(mapId);
    return (known == null || known == OutputDescriptor.Unregistered.NO_ROOM) && queued.add(mapId);
  }
}
