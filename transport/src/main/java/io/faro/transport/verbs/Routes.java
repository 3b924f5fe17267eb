package io.faro.transport.verbs;

import io.faro.transport.Deadline;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.ToIntFunction;

/**
 * Chooses the pair of ports for each connection, and remembers the pairs that have just failed.
 * Thread-safe.
 */
final class Routes {
  private static final long AVOID_MS = 30_000;

  /** An address of this host that is in service. {@code rank} is as for an {@link Endpoint}. */
  record Source(LocalAddress address, Port port, int rank) {}

  record Route(Source from, Endpoint to) {
    private boolean isWithinASubnet() {
      return from.address().subnet().contains(to.socket().getAddress());
    }

    private boolean isOfTheSameKindAs(Route other) {
      return from.rank() == other.from.rank()
          && to.rank() == other.to.rank()
          && isWithinASubnet() == other.isWithinASubnet();
    }

    private boolean sharesAnEndWith(Route other) {
      return from.port().equals(other.from.port()) || to.equals(other.to);
    }
  }

  private record Pair(LocalAddress from, InetSocketAddress to) {
    Pair(Route route) {
      this(route.from().address(), route.to().socket());
    }
  }

  private final Map<Pair, Deadline> avoided = new HashMap<>();

  /** All pairs that might work. */
  static List<Route> between(List<Source> own, List<Endpoint> theirs) {
    return own.stream()
        .flatMap(
            from ->
                theirs.stream()
                    .filter(to -> from.address().subnet().hasFamilyOf(to.socket().getAddress()))
                    .map(to -> new Route(from, to)))
        .toList();
  }

  /**
   * Rank comes before subnet, since the fast cards of two hosts may be joined by routers while
   * their slow ones share a subnet. But two failures of one kind of route suggest that no fabric
   * joins such ports, and trying them all would leave no time for the reserve.
   *
   * @param failed the routes that this very connection has tried in vain
   * @param load how many connections a port has
   */
  synchronized Optional<Route> best(
      List<Route> routes, List<Route> failed, ToIntFunction<Port> load) {
    List<Route> shuffled = new ArrayList<>(routes);
    Collections.shuffle(shuffled, ThreadLocalRandom.current());
    return shuffled.stream()
        .min(
            Comparator.<Route>comparingInt(route -> Collections.frequency(failed, route))
                .thenComparingLong(
                    route -> failed.stream().filter(route::isOfTheSameKindAs).count() / 2)
                .thenComparing(this::isAvoided)
                .thenComparingLong(route -> failed.stream().filter(route::sharesAnEndWith).count())
                .thenComparingInt(route -> Math.max(route.from().rank(), route.to().rank()))
                .thenComparing(route -> !route.isWithinASubnet())
                .thenComparingInt(route -> load.applyAsInt(route.from().port())));
  }

  private boolean isAvoided(Route route) {
    Deadline until = avoided.get(new Pair(route));
    return until != null && !until.hasPassed();
  }

  /** For a while, other routes come first. */
  synchronized void avoid(Route route) {
    avoided.values().removeIf(Deadline::hasPassed);
    avoided.put(new Pair(route), Deadline.afterMs(AVOID_MS));
  }
}
