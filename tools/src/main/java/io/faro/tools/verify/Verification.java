package io.faro.tools.verify;

import static io.faro.tools.report.TextTable.format;

import io.faro.tools.report.BarChart;
import io.faro.tools.report.Page;
import io.faro.tools.report.Result;
import io.faro.tools.report.TextTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The result of {@code verify}. */
public record Verification(String faroVersion, String sparkVersion, List<Checked> queries)
    implements Result {
  /** How a query's answers compare. */
  public enum Outcome {
    EQUAL("equal", ""),
    OTHER_ORDER(
        "equal rows",
        "The rows are equal. Some that tie in the ORDER BY come in another order, which SQL allows."),
    LAST_DIGITS(
        "equal to 8 digits",
        "Floating-point numbers differ after their eighth digit. Their sums depend on the order of the rows."),
    VARIES(
        "VARIES",
        "The answer changes from run to run without the rules too, so it cannot be compared. Look for rand, the current time, a table that is being written, or a LIMIT without a full order."),
    UNSURE_ORDER(
        "OTHER ORDER",
        "The rows are equal, and their order is not. The result does not show whether only rows that tie have moved. Select what the ORDER BY sorts by, or add columns to it until no rows tie."),
    DIFFERENT(
        "DIFFERENT",
        "The answers differ. SQL allows that where rows tie at a LIMIT or in a window's order, for first, last and collect_list, and where doubles cancel in a sum. If the query has none of those, this is a fault of Faro's: keep the rules off for it, and report it."),
    FAILED("FAILED", "");

    private final String words;
    private final String advice;

    Outcome(String words, String advice) {
      this.words = words;
      this.advice = advice;
    }

    boolean passes() {
      return compareTo(VARIES) < 0;
    }
  }

  /** A query's runs with the rules off, or those with them on. The time is the fastest one's. */
  public record Side(long rows, double seconds, String error) {}

  /** {@code rules} are those that acted, by their names in settings. */
  public record Checked(
      String place, String text, Outcome answers, Side off, Side on, List<String> rules) {}

  boolean passes() {
    return queries.stream().allMatch(query -> query.answers().passes());
  }

  @Override
  public Page toPage() {
    Page page = new Page("Queries with Faro's SQL rules off and on");
    page.lines(
        List.of(
            "Faro %s on Spark %s. Both sides use the same shuffle."
                .formatted(faroVersion, sparkVersion)));
    page.charts(
        List.of(
            new BarChart(
                "Seconds",
                queries.stream()
                    .flatMap(
                        query ->
                            Stream.of(
                                BarChart.Bar.ofSeconds(
                                    query.place(), false, "off", query.off().seconds()),
                                BarChart.Bar.ofSeconds("", true, "on", query.on().seconds())))
                    .toList())));
    TextTable table =
        new TextTable(
            "The times are those of the fastest runs.",
            "query | answers | rows | off, s | on, s | gain | rules that acted");
    List<String> notes = new ArrayList<>();
    for (Checked query : queries) {
      boolean ran = query.answers() != Outcome.FAILED;
      table.add(
          query.place(),
          query.answers().words,
          ran ? format("%,d", query.off().rows()) : "-",
          format("%,.2f", query.off().seconds()),
          format("%,.2f", query.on().seconds()),
          ran ? format("%.2fx", query.off().seconds() / Math.max(1e-3, query.on().seconds())) : "-",
          query.rules().isEmpty() ? "none" : String.join(", ", query.rules()));
      if (query.answers() != Outcome.EQUAL) {
        notes.add(query.place() + ": " + (ran ? query.answers().advice : failure(query)));
      } else if (query.off().rows() == 0) {
        notes.add(query.place() + ": It gives no rows, so its equal answers show little.");
      }
    }
    page.table(table);
    page.list("Notes", notes);
    page.lines(List.of(summary()));
    return page;
  }

  private static String failure(Checked query) {
    if (query.off().error().isEmpty()) {
      return "It fails only with the rules on: " + query.on().error();
    }
    return (query.on().error().isEmpty()
            ? "It fails only with the rules off: "
            : "It fails with the rules off and on: ")
        + query.off().error();
  }

  private String summary() {
    List<Checked> equal = queries.stream().filter(query -> query.answers().passes()).toList();
    double off = equal.stream().mapToDouble(query -> query.off().seconds()).sum();
    double on = equal.stream().mapToDouble(query -> query.on().seconds()).sum();
    return "Queries with equal answers: %d of %d.".formatted(equal.size(), queries.size())
        + (on == 0
            ? ""
            : equal.stream().allMatch(query -> query.rules().isEmpty())
                ? " No rule acted on those, so their times differ only by chance. faro.explain(df) says why, and '-- --conf spark.log.level=WARN' shows a rule that cannot run on this Spark."
                : String.format(
                    Locale.ROOT,
                    " Those took %,.1f s with the rules off and %,.1f s with them on, which is a gain of %.2fx.",
                    off,
                    on,
                    off / on));
  }
}
