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

/** The result of {@code qualify}: applications, with those that would gain most first. */
public record Ranking(List<Qualification> applications, List<Skipped> skipped) implements Result {
  private static final int SHOWN_QUERIES = 20;
  private static final int QUERIES_IN_JSON = 1000;

  private record Row(int application, Qualification.Estimate estimate) {}

  static Ranking of(Logs logs, List<String> names, boolean forJson) throws IOException {
    List<Qualification> applications = new ArrayList<>();
    for (EventLog log : logs.find(names)) {
      logs.read(log, each -> Qualification.of(each, forJson ? QUERIES_IN_JSON : SHOWN_QUERIES))
          .ifPresent(applications::add);
    }
    if (applications.isEmpty()) {
      throw logs.noneIn(String.join(", ", names));
    }
    applications.sort(
        Comparator.<Qualification>comparingDouble(each -> each.gain().likely())
            .thenComparingDouble(each -> each.application().querySeconds())
            .reversed());
    return new Ranking(applications, logs.skipped());
  }

  @Override
  public Page toPage() {
    Page page = new Page("What Faro would gain");
    page.lines(
        List.of(
            "A gain of 2.0x means half the time. These are estimates from event logs, and they assume that the CPU is the limit.",
            "To check one, run the application with Faro, and give both logs to 'faro compare'."));
    List<Row> best = bestQueries();
    page.charts(charts(best));
    page.table(applicationTable());
    page.table(queryTable(best));
    List<String> obstacles = new ArrayList<>();
    List<String> warnings = new ArrayList<>();
    for (int i = 0; i < applications.size(); i++) {
      Application application = applications.get(i).application();
      String label = "#" + (i + 1) + " " + TextTable.shortened(application.name()) + ": ";
      applications.get(i).obstacles().forEach(obstacle -> obstacles.add(label + obstacle));
      if (!application.warning().isEmpty()) {
        warnings.add(label + application.warning());
      }
    }
    page.list("What would keep Faro from helping", obstacles);
    page.list("Incomplete logs", warnings);
    page.list("Skipped", Logs.describe(skipped));
    return page;
  }

  private List<Row> bestQueries() {
    List<Row> rows = new ArrayList<>();
    for (int i = 0; i < applications.size(); i++) {
      int number = i + 1;
      applications.get(i).queries().stream()
          .limit(SHOWN_QUERIES)
          .forEach(each -> rows.add(new Row(number, each)));
    }
    rows.sort(Comparator.comparing(Row::estimate, Qualification.BY_GAIN.reversed()));
    return rows.stream().limit(SHOWN_QUERIES).toList();
  }

  private List<BarChart> charts(List<Row> best) {
    return List.of(
        new BarChart(
            "Applications: likely gain, and its range",
            applications.stream()
                .limit(SHOWN_QUERIES)
                .map(each -> bar(each.application().name(), each.gain()))
                .toList()),
        new BarChart(
            "Queries: likely gain, and its range",
            best.stream()
                .map(row -> bar(row.estimate().query().name(), row.estimate().gain()))
                .toList()));
  }

  private static BarChart.Bar bar(String name, Gain gain) {
    return new BarChart.Bar(
        name,
        !gain.littleToGain(),
        gain.likely(),
        gain.low(),
        gain.high(),
        Gain.factor(gain.likely()));
  }

  private TextTable applicationTable() {
    TextTable table =
        new TextTable(
            "Applications. Seconds are those in which a query ran.",
            "# | application | id | seconds | gain | range | reason");
    for (Qualification each : applications) {
      table.add(
          Integer.toString(table.rows().size() + 1),
          each.application().name(),
          each.application().id(),
          format("%,.1f", each.application().querySeconds()),
          Gain.factor(each.gain().likely()),
          each.gain().range(),
          each.reason());
    }
    return table;
  }

  private TextTable queryTable(List<Row> best) {
    long all = applications.stream().mapToLong(Qualification::queryCount).sum();
    TextTable table =
        new TextTable(
            all > best.size()
                ? "The %d of %d queries that would gain most. --json has more."
                    .formatted(best.size(), all)
                : "Queries",
            "# | query | application | id | seconds | gain | range | reason");
    for (Row row : best) {
      Query query = row.estimate().query();
      table.add(
          Integer.toString(table.rows().size() + 1),
          query.name(),
          "#" + row.application(),
          Logs.idOf(query),
          format("%,.1f", query.seconds()),
          Gain.factor(row.estimate().gain().likely()),
          row.estimate().gain().range(),
          row.estimate().reason());
    }
    return table;
  }
}
