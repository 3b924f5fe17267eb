package io.faro.tools.gain;

import static io.faro.tools.report.TextTable.format;

import io.faro.tools.logs.Application;
import io.faro.tools.logs.EventLog;
import io.faro.tools.logs.Query;
import io.faro.tools.logs.Skipped;
import io.faro.tools.report.BarChart;
import io.faro.tools.report.Page;
import io.faro.tools.report.Result;
import io.faro.tools.report.TextTable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.DoubleFunction;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.util.Utils$;
import org.jspecify.annotations.Nullable;

/**
 * The result of {@code compare}: two runs, query by query.
 *
 * @param queries those that only the first run finished come first, and then those that became
 *     slower, by the time that they lost
 * @param gain the first run's time divided by the second's, over the queries that both finished
 */
public record Comparison(
    Run first, Run second, @Nullable Double gain, List<Pairing.Pair> queries, List<Skipped> skipped)
    implements Result {
  static final int MAX_QUERIES = 10_000;
  private static final int CHARTED_QUERIES = 15;

  /** Only its first {@link #MAX_QUERIES} queries are compared. */
  public record Run(Application application, long queryCount, Total total) {}

  /** Over the queries that both runs finished. */
  public record Total(
      double seconds, double cpuSeconds, long shuffledBytes, long spilledBytes, long writtenBytes) {
    private static Total of(
        List<Pairing.Pair> pairs, Function<Pairing.Pair, @Nullable Query> side) {
      List<Query> queries =
          pairs.stream()
              .filter(pair -> pair.gain() != null)
              .map(side)
              .filter(Objects::nonNull)
              .toList();
      List<Query.Tasks> tasks = queries.stream().map(Query::tasks).toList();
      return new Total(
          Query.wallSeconds(queries),
          tasks.stream().mapToDouble(Query.Tasks::cpuSeconds).sum(),
          tasks.stream().mapToLong(Query.Tasks::shuffledBytes).sum(),
          tasks.stream().mapToLong(Query.Tasks::spilledBytes).sum(),
          tasks.stream().mapToLong(Query.Tasks::writtenBytes).sum());
    }
  }

  private record Read(Application application, long queryCount, List<Query> queries) {}

  static Comparison of(Logs logs, String firstName, String secondName) throws IOException {
    Read first = readOne(logs, firstName);
    Read second = readOne(logs, secondName);
    List<Pairing.Pair> pairs =
        Pairing.of(first.queries(), second.queries()).stream()
            .sorted(
                Comparator.<Pairing.Pair, Boolean>comparing(pair -> !isLost(pair))
                    .thenComparingDouble(pair -> -lostSeconds(pair)))
            .toList();
    Total before = Total.of(pairs, Pairing.Pair::first);
    Total after = Total.of(pairs, Pairing.Pair::second);
    return new Comparison(
        new Run(first.application(), first.queryCount(), before),
        new Run(second.application(), second.queryCount(), after),
        after.seconds() > 0 ? before.seconds() / after.seconds() : null,
        pairs,
        logs.skipped());
  }

  private static boolean isLost(Pairing.Pair pair) {
    return pair.gain() == null
        && pair.first() != null
        && pair.first().state() == Query.State.FINISHED;
  }

  /** It is 0 unless both runs finished the query, and the second was slower. */
  private static double lostSeconds(Pairing.Pair pair) {
    return pair.gain() == null || pair.first() == null || pair.second() == null
        ? 0
        : Math.max(0, pair.second().seconds() - pair.first().seconds());
  }

  private static Read readOne(Logs logs, String name) throws IOException {
    List<Read> found =
        logs.find(List.of(name)).stream()
            .flatMap(log -> logs.read(log, Comparison::read).stream())
            .limit(2)
            .toList();
    if (found.isEmpty()) {
      throw logs.noneIn(name);
    } else if (found.size() > 1) {
      throw new IOException(
          name
              + " holds the logs of several applications. Name one, such as "
              + found.get(0).application().log());
    }
    return found.get(0);
  }

  private static Read read(EventLog log) throws IOException {
    List<Query> queries = new ArrayList<>();
    long[] count = {0};
    Application application =
        log.read(
            (unused, query) -> {
              if (count[0]++ < MAX_QUERIES) {
                queries.add(query);
              }
            });
    return new Read(application, count[0], queries);
  }

  @Override
  public Page toPage() {
    Page page = new Page("Two runs side by side");
    page.lines(
        List.of(
            describe("A", first.application()), describe("B", second.application()), verdict()));
    if (gain != null) {
      page.table(totals());
    }
    page.charts(
        List.of(
            chart("The longest queries: seconds", Query::seconds),
            chart("Their tasks' CPU seconds", query -> query.tasks().cpuSeconds())));
    TextTable table =
        new TextTable(
            "Queries, with those that became slower first. The gain is A's time divided by B's.",
            "query | run | id | seconds | gain | CPU s | rows shuffled | bytes shuffled | spilled | written | read by");
    for (Pairing.Pair pair : queries) {
      addRow(table, pair.name(), "A", pair.first(), null);
      String otherName =
          pair.second() == null || pair.second().name().equals(pair.name())
              ? ""
              : pair.second().name();
      addRow(table, otherName, "B", pair.second(), pair.gain());
    }
    page.table(table);
    page.list(
        "Incomplete logs", Stream.concat(warnings("A", first), warnings("B", second)).toList());
    page.list("Skipped", Logs.describe(skipped));
    return page;
  }

  private static String describe(String label, Application application) {
    return "%s is %s (%s), on Spark %s %s Faro."
        .formatted(
            label,
            application.name(),
            application.id(),
            application.sparkVersion(),
            application.usesFaro() ? "with" : "without");
  }

  private String verdict() {
    if (gain == null) {
      return "No query has finished in both runs. Queries are paired by their descriptions.";
    }
    long lost = queries.stream().filter(Comparison::isLost).count();
    long both = queries.stream().filter(pair -> pair.gain() != null).count();
    return String.format(
            Locale.ROOT,
            "The %s that both runs finished took %,.1f s in A and %,.1f s in B, which is a gain of %.2fx. Slower in B: %d.",
            both == 1 ? "one query" : both + " queries",
            first.total().seconds(),
            second.total().seconds(),
            gain,
            queries.stream().filter(pair -> lostSeconds(pair) > 0).count())
        + (lost == 0 ? "" : " Finished in A, but failed or did not run in B: " + lost + ".");
  }

  private TextTable totals() {
    TextTable table = new TextTable("What those queries cost", "total | A | B | B of A");
    addTotal(table, "Wall time, s", Total::seconds, seconds -> format("%,.1f", seconds));
    addTotal(table, "Executor CPU, s", Total::cpuSeconds, seconds -> format("%,.1f", seconds));
    addTotal(
        table,
        "Bytes shuffled",
        total -> (double) total.shuffledBytes(),
        bytes -> size((long) bytes));
    addTotal(
        table,
        "Bytes spilled to disk",
        total -> (double) total.spilledBytes(),
        bytes -> size((long) bytes));
    addTotal(
        table,
        "Bytes written to files and tables",
        total -> (double) total.writtenBytes(),
        bytes -> size((long) bytes));
    return table;
  }

  private void addTotal(
      TextTable table, String name, ToDoubleFunction<Total> part, DoubleFunction<String> words) {
    double before = part.applyAsDouble(first.total());
    double after = part.applyAsDouble(second.total());
    table.add(
        name,
        words.apply(before),
        words.apply(after),
        before == 0 ? "-" : format("%,.0f%%", 100 * after / before));
  }

  private static Stream<String> warnings(String label, Run run) {
    return Stream.of(
            run.application().warning(),
            run.queryCount() > MAX_QUERIES
                ? "Only the first %d of its %d queries are compared."
                    .formatted(MAX_QUERIES, run.queryCount())
                : "")
        .filter(warning -> !warning.isEmpty())
        .map(warning -> label + ": " + warning);
  }

  private BarChart chart(String caption, ToDoubleFunction<Query> measure) {
    List<BarChart.Bar> bars = new ArrayList<>();
    queries.stream()
        .sorted(
            Comparator.comparingDouble(pair -> pair.first() == null ? 0 : -pair.first().seconds()))
        .limit(CHARTED_QUERIES)
        .forEach(
            pair -> {
              bars.add(
                  bar(
                      pair.name(),
                      "A",
                      pair.first() == null ? 0 : measure.applyAsDouble(pair.first())));
              bars.add(
                  bar("", "B", pair.second() == null ? 0 : measure.applyAsDouble(pair.second())));
            });
    return new BarChart(caption, bars);
  }

  private static BarChart.Bar bar(String name, String run, double seconds) {
    return BarChart.Bar.ofSeconds(name, run.equals("B"), run, seconds);
  }

  private static void addRow(
      TextTable table, String name, String run, @Nullable Query query, @Nullable Double gain) {
    if (query == null) {
      table.add(name, run, "not run", "-", "-", "-", "-", "-", "-", "-", "-");
      return;
    }
    Query.Tasks tasks = query.tasks();
    table.add(
        name,
        run,
        Logs.idOf(query),
        format("%,.1f", query.seconds()),
        gain == null ? "-" : format("%.2fx", gain),
        format("%,.1f", tasks.cpuSeconds()),
        format("%,d", tasks.shuffledRows()),
        size(tasks.shuffledBytes()),
        size(tasks.spilledBytes()),
        size(tasks.writtenBytes()),
        paths(query.bytesRead()));
  }

  private static String size(long bytes) {
    return bytes == 0 ? "-" : Utils$.MODULE$.bytesToString(bytes);
  }

  private static String paths(Query.Paths bytes) {
    return Stream.of(
            Map.entry("local files", bytes.localFiles()),
            Map.entry("shared memory", bytes.sharedMemory()),
            Map.entry("RDMA", bytes.rdma()),
            Map.entry("READ or WRITE", bytes.readOrWrite()),
            Map.entry("TCP", bytes.tcp()))
        .filter(path -> path.getValue() > 0)
        .map(path -> path.getKey() + " " + size(path.getValue()))
        .collect(Collectors.joining(", "));
  }
}
