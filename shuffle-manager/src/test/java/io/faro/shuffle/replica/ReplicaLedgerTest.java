package io.faro.shuffle.replica;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.spark.compat.SparkInternals;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.stream.Stream;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkConf;
import org.apache.spark.broadcast.BroadcastManager;
import org.apache.spark.storage.BlockManagerId;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import scala.Option;

/** The ledger in front of a real map output tracker. */
class ReplicaLedgerTest {
  private record Order(OutputId output, String ownerId, String holderId) {}

  private final MapOutputTrackerMaster tracker =
      new MapOutputTrackerMaster(
          new SparkConf(false), new BroadcastManager(true, new SparkConf(false)), true);
  private final ReplicaLedger ledger = new ReplicaLedger(tracker);
  private final Queue<Order> orders = new ConcurrentLinkedQueue<>();

  /** The first letter of an id names its host. */
  private static BlockManagerId at(String id) {
    return BlockManagerId.apply(id, id.substring(0, 1), 1, Option.empty());
  }

  @BeforeEach
  void start() {
    for (String id : List.of("a1", "a2", "b1")) {
      ledger.join(
          new CopyPlacement.Holder(
              at(id),
              at(id),
              (output, owner) -> orders.add(new Order(output, owner.executorId(), id))));
    }
    tracker.registerShuffle(0, 1, 1);
    ledger.catchUp();
    finishMap(7, "a1");
  }

  @AfterEach
  void stop() {
    ((ThreadPoolExecutor)
            SparkInternals.read(
                FieldUtils.getField(MapOutputTrackerMaster.class, "threadpool", true), tracker))
        .shutdownNow();
  }

  private void finishMap(long mapId, String id) {
    tracker.registerMapOutput(0, 0, SparkInternals.mapStatus(at(id), new long[] {1}, mapId, 0));
  }

  private String endOrder(CopyOutcome outcome) {
    ledger.catchUp();
    Order order = orders.remove();
    ledger.onCopyEnded(order.output(), order.ownerId(), order.holderId(), outcome);
    return order.holderId();
  }

  private String location(long mapId) {
    Option<BlockManagerId> found = tracker.getMapOutputLocation(0, mapId);
    return found.isDefined() ? found.get().executorId() : "";
  }

  @Test
  void aLostOutputMovesToItsCopyOnAnotherHostAndIsCopiedAgain() {
    assertThat(endOrder(CopyOutcome.STORED)).isEqualTo("b1");
    tracker.removeOutputsOnExecutor("a1");
    assertThat(location(7)).isEqualTo("b1");
    ledger.onExecutorRemoved("a1");
    assertThat(ledger.outputsWithoutCopy()).isOne();
    assertThat(endOrder(CopyOutcome.STORED)).isEqualTo("a2");
    assertThat(ledger.outputsWithoutCopy()).isZero();
  }

  @Test
  void aRolledBackOutputNeverComesBack() {
    endOrder(CopyOutcome.STORED);
    tracker.unregisterAllMapAndMergeOutput(0);
    ledger.onExecutorRemoved("a1");
    tracker.updateMapOutput(0, 7, at("b1"));
    assertThat(tracker.getNumAvailableOutputs(0)).isZero();
    assertThat(ledger.holdersOf(new OutputId(0, 7))).isEmpty();
  }

  @Test
  void theLateCopyOfASupersededAttemptDoesNotCount() {
    finishMap(8, "a1");
    endOrder(CopyOutcome.STORED);
    assertThat(ledger.holdersOf(new OutputId(0, 7))).isEmpty();
    tracker.removeOutputsOnExecutor("a1");
    assertThat(tracker.getNumAvailableOutputs(0)).isZero();
  }

  @Test
  void aRefusedCopyGoesElsewhereAndIsLostWithItsHost() {
    endOrder(CopyOutcome.NO_ROOM);
    assertThat(endOrder(CopyOutcome.STORED)).isEqualTo("a2");
    tracker.removeOutputsOnHost("a");
    assertThat(tracker.getNumAvailableOutputs(0)).isZero();
  }

  @Test
  void anOutputThatFailedDespiteItsCopyIsComputedAgain() {
    endOrder(CopyOutcome.STORED);
    tracker.unregisterMapOutput(0, 0, at("a1"));
    tracker.removeOutputsOnExecutor("a1");
    assertThat(tracker.getNumAvailableOutputs(0)).isZero();
  }

  @Test
  void aLeavingExecutorKeepsAnOutputOnlyUntilItHasACopy() {
    int[] shuffles = {0, 0};
    long[] maps = {7, 99};
    assertThat(ledger.handOver("a1", shuffles, maps)).containsExactly(false, false);
    long epoch = tracker.getEpoch();
    endOrder(CopyOutcome.STORED);
    assertThat(ledger.handOver("a1", shuffles, maps)).containsExactly(true, false);
    assertThat(location(7)).isEqualTo("b1");
    assertThat(tracker.getEpoch()).isGreaterThan(epoch);
  }

  @Test
  void anOutputOfARunningStageNeitherMovesNorLetsItsOwnerGo() {
    tracker.unregisterShuffle(0);
    assertThat(ledger.holdings()).isEmpty();
    endOrder(CopyOutcome.FAILED);
    tracker.registerShuffle(0, 2, 1);
    ledger.catchUp();
    finishMap(8, "a1");
    endOrder(CopyOutcome.STORED);
    assertThat(ledger.outputsWithoutCopy()).isZero();
    assertThat(ledger.holdings()).containsExactly(new ReplicaLedger.Holding(0, "a1", null));
    tracker.removeOutputsOnExecutor("a1");
    assertThat(tracker.getNumAvailableOutputs(0)).isZero();
  }

  @Test
  void aMovedOutputIsNotReplacedUnderItsReaders() {
    endOrder(CopyOutcome.STORED);
    tracker.removeOutputsOnExecutor("a1");
    finishMap(8, "a2");
    assertThat(location(7)).isEqualTo("b1");
  }

  @Test
  void anOutputThatFitsNowhereLeavesRoomForOthers() {
    assertThat(Stream.generate(() -> endOrder(CopyOutcome.NO_ROOM)).limit(3))
        .containsExactly("b1", "a2", "a2");
    finishMap(8, "a1");
    assertThat(endOrder(CopyOutcome.STORED)).isEqualTo("a2");
    assertThat(ledger.outputsWithoutCopy()).isZero();
  }
}
