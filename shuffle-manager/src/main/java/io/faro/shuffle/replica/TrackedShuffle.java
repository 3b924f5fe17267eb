package io.faro.shuffle.replica;
import org.apache.spark.ShuffleStatus;

/**
 * One shuffle in Spark's map output tracker, and the copies of its outputs. The tracker alone says
 * which outputs count. This class only gives one of those another address, and never brings one
 * back. The ledger's lock guards it.
 */
final class TrackedShuffle {
  final int id;

  /** The executor that has an output's copy, by map id. */
  final Map<Long, String> copies = new HashMap<>();

  private final ShuffleStatus status;
  private final Set<Long> onceAccepted = new HashSet<>();

  TrackedShuffle(int id, ShuffleStatus status) {
    this.id = id;
    this.status = status;
    outputs().forEach(this::noteAccepted);
  }

  void noteAccepted(MapStatus output) {
    onceAccepted.add(output.mapId());
  }

  List<MapStatus> outputs() {
    return Stream.of(status.mapStatuses()).filter(Objects::nonNull).toList();
  }

  @Nullable MapStatus outputAt(int mapIndex) {
    return status.mapStatuses()[mapIndex];
  }

  /** Null unless the tracker has this very attempt. */
  @Nullable BlockManagerId locationOf(long mapId) {
    Option<MapStatus> found = status.getMapStatus(mapId);
    MapStatus output = found.isDefined() ? found.get() : null;
    return output != null && output.mapId() == mapId ? output.location() : null;
  }

  boolean wasWithdrawn(long mapId) {
    return onceAccepted.contains(mapId) && locationOf(mapId) == null;
  }

  /** Gives the outputs at lost addresses those of their copies, and returns how many moved. */
  int moveFrom(Predicate<BlockManagerId> isLost, Placement placement) {
    int moved = 0;
    copies.values().removeIf(
        id -> {
          Placement.Holder holder = placement.find(id);
          return holder == null || isLost.test(holder.server());
        });
    for (MapStatus output : outputs()) {
      moved += isLost.test(output.location()) && moveToCopy(output.mapId(), placement) ? 1 : 0;
    }
    return moved;
  }

  boolean moveToCopy(long mapId, Placement placement) {
    String id = copies.remove(mapId);
    Placement.Holder holder = id == null ? null : placement.find(id);
    if (holder != null) {
      status.updateMapOutput(mapId, holder.server());
    }
    return holder != null;
  }
}
