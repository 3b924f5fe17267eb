package io.faro.spark.driver;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class MeetingsTest {
  @Test
  void inAnyOrderOfStepsEachMemberGetsTheTextsOfItsOwnRound() {
    SplittableRandom random = new SplittableRandom(1);
    Meetings meetings = new Meetings();
    int[] round = new int[3];
    boolean[] waiting = new boolean[3];
    for (int step = 0; step < 10_000; step++) {
      int member = random.nextInt(3);
      if (!waiting[member]) {
        meetings.post("stage", member, 3, member + "@" + ++round[member]);
        meetings.post("other stage", 0, 1, "noise");
        waiting[member] = true;
      } else if (Arrays.stream(round).allMatch(theirs -> theirs >= round[member])) {
        assertThat(meetings.collect("stage", member))
            .containsExactly("0@" + round[member], "1@" + round[member], "2@" + round[member]);
        waiting[member] = false;
      } else {
        assertThat(meetings.collect("stage", member)).isEmpty();
      }
    }
    assertThat(round[0]).isGreaterThan(500);
  }
}
