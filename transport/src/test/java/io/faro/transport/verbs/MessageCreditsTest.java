package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class MessageCreditsTest {
  /**
   * One end, and the messages that are on their way to it. A message is its returned credits, and
   * whether it has a text.
   */
  private static final class End {
    final MessageCredits credits = new MessageCredits();
    final ArrayDeque<Map.Entry<Integer, Boolean>> arriving = new ArrayDeque<>();
    int unsent;
    int received;

    boolean sendTo(End other) {
      boolean hasText = unsent > 0 && credits.allowsAMessage();
      if (!hasText && !credits.areDue()) {
        return false;
      }
      unsent -= hasText ? 1 : 0;
      other.arriving.add(Map.entry(credits.spend(), hasText));
      assertThat(other.arriving).hasSizeLessThanOrEqualTo(MessageCredits.RECEIVES);
      return true;
    }

    boolean receive() throws IOException {
      Map.Entry<Integer, Boolean> message = arriving.poll();
      if (message != null) {
        credits.onMessage(message.getKey());
        received += message.getValue() ? 1 : 0;
      }
      return message != null;
    }
  }

  @Test
  void inAnyOrderNoReceiverIsOverrunAndAllArrivesAndThenItIsQuiet() throws IOException {
    Random random = new Random(4);
    for (int round = 0; round < 2000; round++) {
      List<End> ends = List.of(new End(), new End());
      int[] wanted = {random.nextInt(30), random.nextInt(3) * 15};
      ends.get(0).unsent = wanted[0];
      ends.get(1).unsent = wanted[1];
      Set<Integer> idleSteps = new HashSet<>();
      for (int steps = 0; idleSteps.size() < 4; steps++) {
        assertThat(steps).isLessThan(10_000);
        int step = random.nextInt(4);
        End end = ends.get(step % 2);
        if (step < 2 ? end.sendTo(ends.get(1 - step)) : end.receive()) {
          idleSteps.clear();
        } else {
          idleSteps.add(step);
        }
      }
      assertThat(new int[] {ends.get(1).received, ends.get(0).received}).isEqualTo(wanted);
    }
  }

  @Test
  void creditsThatWereNeverSpentAreRefused() {
    assertThatThrownBy(() -> new MessageCredits().onMessage(1)).isInstanceOf(IOException.class);
  }
}
