package io.faro.shuffle.replica;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import scala.Option;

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
  private final Set<Long> moved = new HashSet<>();

  /** Those that have come since the shuffle was last whole. */
  private final Set<Long> ofARunningStage = new HashSet<>();

  TrackedShuffle(int id, ShuffleStatus status) {
    this.id = id;
    this.status = status;
    outputs().forEach(this::noteAccepted);
  }

  void noteAccepted(MapStatus output) {
    if (onceAccepted.add(output.mapId())) {
      ofARunningStage.add(output.mapId());
    }
    if (status.numAvailableMapOutputs() == status.mapStatuses().length) {
      ofARunningStage.clear();
    }
  }

  /**
   * The executor that could take an output over. Spark repeats a lost executor's tasks of a running
   * stage, copy or not. If such an output moved, the next stage could start on it and end on the
   * repeated one.
   */
  @Nullable String heirOf(long mapId) {
    return ofARunningStage.contains(mapId) ? null : copies.get(mapId);
  }

  boolean hasMoved(long mapId) {
    return moved.contains(mapId);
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
  int moveFrom(Predicate<BlockManagerId> isLost, CopyPlacement placement) {
    int count = 0;
    copies
        .values()
        .removeIf(
            id -> {
              CopyPlacement.Holder holder = placement.find(id);
              return holder == null || isLost.test(holder.server());
            });
    for (MapStatus output : outputs()) {
      count += isLost.test(output.location()) && moveToCopy(output.mapId(), placement) ? 1 : 0;
    }
    return count;
  }

  boolean moveToCopy(long mapId, CopyPlacement placement) {
    String id = heirOf(mapId);
    CopyPlacement.Holder holder = id == null ? null : placement.find(id);
    if (holder != null) {
      copies.remove(mapId);
      moved.add(mapId);
      status.updateMapOutput(mapId, holder.server());
    }
    return holder != null;
  }
}
