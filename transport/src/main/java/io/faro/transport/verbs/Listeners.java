package io.faro.transport.verbs;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.RdmaCmId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The listeners that are in service at one moment, the best ports first. It is immutable. */
final class Listeners {
  static final Listeners NONE = new Listeners(List.of(), "");

  private final Map<Routes.Source, Listener> bySource = new LinkedHashMap<>();
  private final String address;

  Listeners(Collection<Listener> listeners, String preferredHost) {
    List<Listener> sorted =
        listeners.stream()
            .sorted(
                Comparator.comparing(Listener::port, Port.BEST_FIRST)
                    .thenComparing(each -> !each.address().toString().equals(preferredHost))
                    .thenComparing(each -> each.address().toString()))
            .toList();
    List<Endpoint> endpoints = new ArrayList<>();
    for (int i = 0, rank = 0; i < sorted.size(); i++) {
      Listener listener = sorted.get(i);
      rank +=
          i > 0 && Port.BEST_FIRST.compare(sorted.get(i - 1).port(), listener.port()) != 0 ? 1 : 0;
      bySource.put(new Routes.Source(listener.address(), listener.port(), rank), listener);
      endpoints.add(new Endpoint(listener.socket(), rank));
    }
    address = Endpoint.format(endpoints);
  }

  String address() {
    return address;
  }

  List<Listener> all() {
    return List.copyOf(bySource.values());
  }

  List<Routes.Source> sources() {
    return List.copyOf(bySource.keySet());
  }

  Listener at(Routes.Source source) {
    return requireNonNull(bySource.get(source));
  }

  Optional<Listener> withId(RdmaCmId id) {
    return bySource.values().stream().filter(listener -> listener.id().equals(id)).findFirst();
  }

  /** A sentence for each: what it is used for, and why. */
  List<String> describe() {
    return sources().stream()
        .map(
            source ->
                "%s at %s %s"
                    .formatted(
                        source.port(),
                        source.address(),
                        source.rank() == 0
                            ? "carries connections, since no port has a better link layer or rate"
                            : "is a reserve, since another port has a better link layer or rate"))
        .toList();
  }
}
