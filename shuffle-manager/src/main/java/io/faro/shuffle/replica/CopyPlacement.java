package io.faro.shuffle.replica;

import io.faro.transport.Deadline;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;

/**
 * The executors that can hold copies, and each one's partner, which gets its outputs. Partners
 * change seldom, so that many executors can be released at once. The ledger's lock guards it.
 */
final class CopyPlacement {
  private static final long REFUSAL_MS = 30_000;

  /**
   * @param server where Spark's readers fetch its blocks, which may be a shuffle service
   * @param orders asks it to copy an output from another executor
   */
  record Holder(
      BlockManagerId executor, BlockManagerId server, BiConsumer<OutputId, BlockManagerId> orders) {
    String id() {
      return executor.executorId();
    }
  }

  private final Map<String, Holder> holders = new LinkedHashMap<>();
  private final Map<String, Holder> partners = new HashMap<>();
  private final Map<String, Deadline> refusing = new HashMap<>();
  private final Set<String> leaving = new HashSet<>();
  private Set<String> released = Set.of();

  /** The owners whose partner has been looked at since the last change. */
  private final Set<String> settled = new HashSet<>();

  void add(Holder holder) {
    holders.put(holder.id(), holder);
    settled.clear();
  }

  void remove(String id) {
    holders.remove(id);
    partners.remove(id);
    refusing.remove(id);
    leaving.remove(id);
    settled.clear();
  }

  @Nullable Holder find(String id) {
    return holders.get(id);
  }

  /** Returns whether that is news. */
  boolean noteLeaving(String id) {
    settled.clear();
    return leaving.add(id);
  }

  boolean stays(String id) {
    return holders.containsKey(id) && !leaving.contains(id);
  }

  void noteRefusal(String id) {
    refusing.put(id, Deadline.afterMs(REFUSAL_MS));
    settled.clear();
  }

  void forgetOldRefusals() {
    if (refusing.values().removeIf(Deadline::hasPassed)) {
      settled.clear();
    }
  }

  /** Dynamic allocation may end these at any time. */
  void noteReleased(Set<String> ids) {
    if (!ids.equals(released)) {
      released = ids;
      settled.clear();
    }
  }

  @Nullable Holder partnerOf(Holder owner) {
    if (settled.add(owner.id())) {
      Holder last = partners.remove(owner.id());
      Map<Holder, Long> load =
          partners.values().stream()
              .collect(Collectors.groupingBy(each -> each, Collectors.counting()));
      holders.values().stream()
          .filter(
              each -> !each.equals(owner) && stays(each.id()) && !refusing.containsKey(each.id()))
          .min(
              Comparator.<Holder, Boolean>comparing(each -> released.contains(each.id()))
                  .thenComparing(each -> each.executor().host().equals(owner.executor().host()))
                  .thenComparing(each -> !each.equals(last))
                  .thenComparing(each -> load.getOrDefault(each, 0L)))
          .ifPresent(partner -> partners.put(owner.id(), partner));
    }
    return partners.get(owner.id());
  }
}
