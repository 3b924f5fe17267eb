package io.faro.shuffle.replica;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiPredicate;

/**
 * The outputs that wait for a copy, and the few of each owner that are on their way. The ledger's
 * lock guards it.
 */
final class CopyQueue {
  private static final int ORDERS_FOR_AN_OWNER = 4;
  private static final int TRIES = 3;

  private static final class Owner {
    /** With the number of failed tries. */
    final Map<OutputId, Integer> waiting = new LinkedHashMap<>();

    final Map<OutputId, Order> ordered = new HashMap<>();
  }

  private record Order(String holderId, int failures) {}

  private final CopyPlacement placement;
  private final BiPredicate<OutputId, String> needsCopyFrom;
  private final Map<String, Owner> owners = new HashMap<>();

  CopyQueue(CopyPlacement placement, BiPredicate<OutputId, String> needsCopyFrom) {
    this.placement = placement;
    this.needsCopyFrom = needsCopyFrom;
  }

  void add(OutputId output, String ownerId) {
    Owner owner = owners.computeIfAbsent(ownerId, id -> new Owner());
    if (!owner.ordered.containsKey(output)) {
      owner.waiting.putIfAbsent(output, 0);
    }
  }

  void orderAll() {
    owners.keySet().forEach(this::order);
  }

  void order(String ownerId) {
    Owner owner = owners.get(ownerId);
    CopyPlacement.Holder from = placement.find(ownerId);
    CopyPlacement.Holder to =
        owner == null || owner.waiting.isEmpty() || from == null ? null : placement.partnerOf(from);
    if (owner == null || from == null || to == null) {
      return;
    }
    for (var each = owner.waiting.entrySet().iterator();
        each.hasNext() && owner.ordered.size() < ORDERS_FOR_AN_OWNER;
        each.remove()) {
      Map.Entry<OutputId, Integer> next = each.next();
      if (needsCopyFrom.test(next.getKey(), ownerId)) {
        owner.ordered.put(next.getKey(), new Order(to.id(), next.getValue()));
        to.orders().accept(next.getKey(), from.executor());
      }
    }
  }

  /** Returns false if the order had been called off. */
  boolean end(OutputId output, String ownerId, String holderId, CopyOutcome outcome) {
    Owner owner = owners.get(ownerId);
    Order order = owner == null ? null : owner.ordered.get(output);
    if (owner == null || order == null || !order.holderId().equals(holderId)) {
      return false;
    }
    owner.ordered.remove(output);
    // An output that is refused again may be too large for any disk, while others fit.
    if (outcome == CopyOutcome.NO_ROOM && order.failures() == 0) {
      placement.noteRefusal(holderId);
    }
    if (outcome != CopyOutcome.STORED && order.failures() + 1 < TRIES) {
      owner.waiting.put(output, order.failures() + 1);
    }
    return true;
  }

  void forgetExecutor(String id) {
    owners.remove(id);
    owners
        .values()
        .forEach(owner -> owner.ordered.values().removeIf(order -> order.holderId().equals(id)));
  }

  void forgetShuffle(int shuffleId) {
    owners
        .values()
        .forEach(
            owner -> owner.waiting.keySet().removeIf(output -> output.shuffleId() == shuffleId));
  }
}
