package io.faro.harness;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The benchmarks' sets of queries. Those of the TPC are in the wording of Spark's own tests. */
public enum Suite {
  TPCDS("TPC-DS"),
  TPCH("TPC-H"),
  /** Each step writes Parquet files. */
  ETL("The pipeline"),
  /** On the pipeline's tables. Each result is read where it is made. */
  OPERATORS("Single operators");

  private static final Set<Integer> IN_TWO_PARTS = Set.of(14, 23, 24, 39);

  public final String title;

  Suite(String title) {
    this.title = title;
  }

  /** Its name in commands. */
  public String id() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** The suite whose tables it reads. */
  public Suite tables() {
    return this == OPERATORS ? ETL : this;
  }

  public List<String> queries() {
    if (tables() == ETL) {
      return List.copyOf(sections().keySet());
    }
    return IntStream.rangeClosed(1, this == TPCDS ? 99 : 22)
        .boxed()
        .flatMap(
            n ->
                this == TPCDS && IN_TWO_PARTS.contains(n)
                    ? Stream.of(n + "a", n + "b")
                    : Stream.of(n))
        .map(number -> "q" + number)
        .toList();
  }

  /** In a file of Faro's own, each query follows a comment with its name. */
  private Map<String, String> sections() {
    Map<String, String> texts = new LinkedHashMap<>();
    Stream.of(resource(id()).split("(?m)^-- ", -1))
        .skip(1)
        .map(section -> section.split("\n", 2))
        .forEach(parts -> texts.put(parts[0], parts[1]));
    return texts;
  }

  String text(String query) {
    if (!queries().contains(query)) {
      String names =
          switch (this) {
            case TPCDS -> "q1 to q99, with a and b for q14, q23, q24, q39";
            case TPCH -> "q1 to q22";
            case ETL, OPERATORS -> String.join(", ", queries());
          };
      throw new IllegalArgumentException(
          "There is no query '%s'; the names are %s".formatted(query, names));
    }
    return tables() == ETL ? requireNonNull(sections().get(query)) : resource(id() + "/" + query);
  }

  private static String resource(String name) {
    try (InputStream in = requireNonNull(Suite.class.getResourceAsStream("/" + name + ".sql"))) {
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
