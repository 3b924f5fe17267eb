package io.faro.soak.shuffle.job;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

class DigestTest {
  private static Digest part(int partition, Object... keys) {
    return Digest.of(partition, Stream.of(keys).map(key -> new Tuple2<>(key, "value")).iterator());
  }

  private static String answer(boolean sorted, Digest... parts) {
    return Digest.join(List.of(parts), sorted);
  }

  @Test
  void orderCountsOnlyInASort() {
    assertThat(answer(false, part(0, 1, 2))).isEqualTo(answer(false, part(0, 2, 1)));
    assertThat(answer(true, part(0, 1, 2))).isNotEqualTo(answer(true, part(0, 2, 1)));
  }

  @Test
  void whereASortsPartitionsEndDoesNotCount() {
    assertThat(answer(true, part(1, 2, 3), part(0, 1)))
        .isEqualTo(answer(true, part(0, 1, 2), part(1, 3)));
  }

  @Test
  void aDuplicateInPlaceOfARecordIsSeen() {
    assertThat(answer(false, part(0, 1, 1, 3))).isNotEqualTo(answer(false, part(0, 2, 2, 3)));
  }

  @Test
  void keysThatLookAlikeDiffer() {
    assertThat(Stream.of(0.0, -0.0, 1, 1L, 1.0, "Aa", "BB", "", null).map(Digest::hash))
        .doesNotHaveDuplicates();
  }
}
