package io.faro.spark.driver;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Lets the tasks of a stage exchange texts through the driver, in rounds. It does what a barrier
 * task's {@code allGather} does, which sleeps for a second each time. Not thread-safe.
 */
final class Meetings {
  /** The driver is not told when a group has ended, so the least recently used is dropped. */
  private static final int MAX_GROUPS = 256;

  /** A member is at most one round ahead of another, so two rounds take turns. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Group(int[] roundsJoined, String[][] texts) {}

  private final Map<String, Group> groups = new LinkedHashMap<>(16, 0.75f, true);

  /** Joins the member's next round. */
  void post(String name, int member, int members, String text) {
    Group group =
        groups.computeIfAbsent(name, key -> new Group(new int[members], new String[2][members]));
    group.texts()[++group.roundsJoined()[member] % 2][member] = text;
    if (groups.size() > MAX_GROUPS) {
      groups.remove(groups.keySet().iterator().next());
    }
  }

  /** All texts of the member's last round, or none while another has yet to join it. */
  String[] collect(String name, int member) {
    Group group = Objects.requireNonNull(groups.get(name), "Too many stages meet at once");
    int round = group.roundsJoined()[member];
    return Arrays.stream(group.roundsJoined()).allMatch(joined -> joined >= round)
        ? group.texts()[round % 2].clone()
        : new String[0];
  }
}
