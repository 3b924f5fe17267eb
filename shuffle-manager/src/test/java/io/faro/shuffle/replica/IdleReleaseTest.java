package io.faro.shuffle.replica;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class IdleReleaseTest {
  @Test
  void whoeverIsChosenEachOutputKeepsAReliableHolder() {
    Random random = new Random(1);
    int released = 0;
    for (int round = 0; round < 2000; round++) {
      Set<ReplicaLedger.Holding> holdings = new HashSet<>();
      for (int i = random.nextInt(10); i >= 0; i--) {
        int owner = random.nextInt(8);
        holdings.add(
            new ReplicaLedger.Holding(
                0,
                "" + owner,
                random.nextInt(6) == 0 ? null : "" + (owner + random.nextInt(1, 8)) % 8));
      }
      List<String> idle = random.ints(6, 0, 8).distinct().mapToObj(id -> "" + id).toList();
      Set<String> chosen = IdleRelease.choose(holdings, idle, id -> !id.equals("0"));
      assertThat(idle).containsAll(chosen);
      for (ReplicaLedger.Holding output : holdings) {
        List<String> holders =
            Stream.of(output.ownerId(), output.copyId()).filter(Objects::nonNull).toList();
        if (holders.stream().anyMatch(chosen::contains)) {
          assertThat(holders).anyMatch(id -> !chosen.contains(id) && !id.equals("0"));
          released++;
        }
      }
    }
    assertThat(released).isGreaterThan(2000);
  }
}
