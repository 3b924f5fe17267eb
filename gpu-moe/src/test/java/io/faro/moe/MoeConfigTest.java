package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MoeConfigTest {
  @ParameterizedTest
  @CsvSource({
    "0,8,2,16,4,ranks is 0",
    "1,1025,2,16,4,experts is 1025",
    "1,4,5,16,4,topK is 5",
    "1,64,33,16,4,topK is 33",
    "1,8,2,0,4,hidden is 0",
    "1,8,2,16,2000000000,capacity is 2000000000"
  })
  void aWrongValueIsRefusedByName(
      int ranks, int experts, int topK, int hidden, int capacity, String start) {
    assertThatThrownBy(() -> MoeConfig.of(ranks, experts, topK, hidden, capacity, ElementType.BF16))
        .hasMessageStartingWith(start + ", but it must be 1 to ");
  }

  @Test
  void everyExpertHasOneOwnerAndSharesDifferByOneAtMost() {
    for (int ranks = 1; ranks < 20; ranks++) {
      for (int experts = 1; experts < 70; experts++) {
        MoeConfig config = MoeConfig.of(ranks, experts, 1, 1, 1, ElementType.FP32);
        List<Integer> owners =
            IntStream.range(0, ranks)
                .boxed()
                .flatMap(rank -> Collections.nCopies(config.expertsOf(rank), rank).stream())
                .toList();
        assertThat(IntStream.range(0, experts).map(config.shape::ownerOf).boxed().toList())
            .isEqualTo(owners);
        assertThat(config.expertsOf(0) - config.expertsOf(ranks - 1)).isBetween(0, 1);
      }
    }
  }
}
