package io.faro.soak.faults;

import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** What can happen to a job. A weight is a relative frequency: faults that take long are rare. */
enum Fault {
  KILL_EXECUTOR(1, 8),
  /** It must cost no map task and no failed fetch. */
  KILL_AFTER_COPIES(0, 16),
  KILL_TWO_EXECUTORS(0, 8),
  PAUSE_PAST_DEADLINES(2, 8),
  PAUSE_BRIEFLY(6),
  CANCEL_JOB(10),
  FAIL_TASKS(8),
  CUT_DATA(10),
  CUT_INDEX(5),
  DELETE_DATA(5),
  DELETE_INDEX(5),
  FLIP_DATA(10),
  FLIP_SEGMENTS(10),
  DELETE_SEGMENTS(6),
  REVOKE_KEYS(8);

  private final int weight;

  private final int weightWithReplicas;

  Fault(int weight) {
    this(weight, weight / 2);
  }

  Fault(int weight, int weightWithReplicas) {
    this.weight = weight;
    this.weightWithReplicas = weightWithReplicas;
  }

  static Fault draw(SplittableRandom random, boolean replicas) {
    List<Fault> urn =
        Stream.of(values())
            .flatMap(
                fault ->
                    Collections.nCopies(replicas ? fault.weightWithReplicas : fault.weight, fault)
                        .stream())
            .toList();
    return urn.get(random.nextInt(urn.size()));
  }
}
