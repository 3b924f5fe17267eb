package io.faro.harness;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The benchmarks' sets of queries, in the wording of Spark's own tests. */
public enum Suite {
  TPCDS("TPC-DS", 99, Set.of(14, 23, 24, 39)),
  TPCH("TPC-H", 22, Set.of());

  public final String title;
  private final int last;

  @SuppressWarnings("ImmutableEnumChecker") // Set.of is immutable.
  private final Set<Integer> inTwoParts;

  Suite(String title, int last, Set<Integer> inTwoParts) {
    this.title = title;
    this.last = last;
    this.inTwoParts = inTwoParts;
  }

  /** Its name in commands and folders. */
  public String id() {
    return name().toLowerCase(Locale.ROOT);
  }

  public List<String> queries() {
    return IntStream.rangeClosed(1, last)
        .boxed()
        .flatMap(n -> inTwoParts.contains(n) ? Stream.of(n + "a", n + "b") : Stream.of(n))
        .map(number -> "q" + number)
        .toList();
  }

  String text(String query) {
    if (!queries().contains(query)) {
      throw new IllegalArgumentException(
          "There is no query '%s'; the names are q1 to q%d".formatted(query, last)
              + (inTwoParts.isEmpty()
                  ? ""
                  : inTwoParts.stream()
                      .sorted()
                      .map(n -> "q" + n)
                      .collect(Collectors.joining(", ", ", with a and b for ", ""))));
    }
    try (InputStream in =
        requireNonNull(Suite.class.getResourceAsStream("/%s/%s.sql".formatted(id(), query)))) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The words of a query, among which are the names of its tables. */
  public List<String> words(String query) {
    return List.of(text(query).toLowerCase(Locale.ROOT).split("\\W+", -1));
  }
}
