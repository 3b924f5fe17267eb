package io.faro.transport.verbs;

import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** One request for a connection, through all its attempts. The channel's lock guards it. */
final class Dial {
  /** rdma_cm repeats a lost packet only after over 4 seconds, and a dead route never answers. */
  private static final long FIRST_ATTEMPT_MS = 2000;

  private static final int LONGEST_PAUSE_MS = 250;

  final CompletableFuture<Connection> opened = new CompletableFuture<>();
  private final List<Endpoint> targets;
  private final Deadline deadline;
  private final List<Routes.Route> failed = new ArrayList<>();
  private final Set<Routes.Route> broken = new HashSet<>();
  private final Set<Endpoint> refusing = new HashSet<>();
  private IOException lastFailure =
      new IOException("No RDMA port of this host can reach one of the peer's");
  private int pauses;

  Dial(List<Endpoint> targets, Deadline deadline) {
    this.targets = targets;
    this.deadline = deadline;
  }

  /**
   * @throws IOException with the last failure, if no route or no time is left
   */
  Routes.Route nextRoute(Routes routes, List<Routes.Source> sources, ToIntFunction<Port> load)
      throws IOException {
    if (deadline.hasPassed()) {
      throw new DeadlineException("Connecting");
    }
    List<Routes.Route> left =
        Routes.between(sources, targets).stream()
            .filter(route -> !broken.contains(route) && !refusing.contains(route.to()))
            .toList();
    return routes.best(left, failed, load).orElseThrow(() -> lastFailure);
  }

  /** Each new try of a silent route gets twice as long, in case the peer is only busy. */
  Deadline attemptDeadline(Routes.Route route) {
    int tries = Math.min(16, Collections.frequency(failed, route));
    return Deadline.afterMs(Math.min(deadline.remainingMs(), FIRST_ATTEMPT_MS << tries));
  }

  /** The peer itself has said no, so no other route to that endpoint would help. */
  static final class Refusal extends IOException {
    private static final long serialVersionUID = 1;

    Refusal(@Nullable String message) {
      super(message);
    }
  }

  /** A route that has only been silent may be tried again. */
  void noteFailure(Routes.Route route, IOException cause) {
    failed.add(route);
    if (cause instanceof Refusal) {
      refusing.add(route.to());
      lastFailure = cause;
    } else if (!(cause instanceof DeadlineException)) {
      broken.add(route);
      lastFailure = refusing.isEmpty() ? cause : lastFailure;
    }
  }

  /** At random, so that requests that were refused together do not come back together. */
  long nextPauseMs() {
    return ThreadLocalRandom.current()
        .nextInt(1, Math.min(LONGEST_PAUSE_MS, 4 << Math.min(8, pauses++)));
  }
}
