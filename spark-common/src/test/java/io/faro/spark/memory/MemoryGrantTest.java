package io.faro.spark.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.memory.UnifiedMemoryManager;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MemoryGrantTest {
  private static final long PAGE = 1 << 20;

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void pagesAreRefusedSpilledForOthersAndGivenBack(boolean offHeap) {
    SparkConf conf =
        new SparkConf(false)
            .set("spark.memory.offHeap.enabled", "" + offHeap)
            .set("spark.memory.offHeap.size", "3500k");
    TaskMemoryManager task =
        new TaskMemoryManager(new UnifiedMemoryManager(conf, 3500 << 10, 1750 << 10, 1), 0);
    List<MemoryBlock> held = new ArrayList<>();
    MemoryGrant first = MemoryGrant.ofPages(task);
    first.spillWith(
        () -> {
          held.clear();
          first.release();
        });
    while (first.addPage(PAGE, held::add)) {
      assertThat(first.getUsed()).isEqualTo(held.size() * PAGE);
    }
    assertThat(held).hasSize(3).allMatch(page -> (page.getBaseObject() == null) == offHeap);

    MemoryGrant second = MemoryGrant.ofPages(task);
    assertThat(second.addPage(2 * PAGE, page -> {})).isTrue();
    assertThat(held).isEmpty();
    second.close();
    assertThat(task.getMemoryConsumptionForThisTask()).isZero();
  }
}
