package io.faro.shuffle.ui;

import static io.faro.spark.ui.Html.text;

import io.faro.shuffle.metrics.Counter;
import io.faro.spark.driver.PeerInfo;
import io.faro.spark.metrics.SqlNames;
import io.faro.spark.ui.Html;
import io.faro.spark.ui.TabSection;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** The content of the tab: everything, or one shuffle by executor. */
final class ActivityPage {
  static final String PARAMETER = "shuffle";

  private static final int MOST_UNFOLDED = 3;
  private static final int LABEL_CHARACTERS = 40;
  private static final List<TabSection> SECTIONS = TabSection.all();

  private final Activity activity;
  private final List<Html> parts = new ArrayList<>();

  private ActivityPage(Activity activity) {
    this.activity = activity;
  }

  static String render(Activity activity, @Nullable String shuffle) {
    ActivityPage page = new ActivityPage(activity);
    if (shuffle == null) {
      page.overview();
    } else {
      page.oneShuffle(shuffle);
    }
    return Html.all(page.parts).markup();
  }

  private void overview() {
    Overview overview = new Overview(activity);
    parts.add(text(overview.headline()).in("strong").in("p"));
    if (activity.status.version() != null) {
      parts.add(text("Version " + activity.status.version()).in("p"));
    }
    sqlRules(overview);
    if (!overview.standsAside()) {
      paths();
      if (!overview.replicas().isEmpty()) {
        parts.add(text("Replicas").in("h4"));
        parts.add(text(overview.replicas()).in("p"));
      }
      executors();
      shuffles();
    }
    for (TabSection section : SECTIONS) {
      new TreeMap<>(activity.sections().getOrDefault(section.storedName(), Map.of()))
          .descendingMap()
          .forEach((stage, figures) -> parts.add(section.render(stage, figures)));
    }
  }

  private void sqlRules(Overview overview) {
    parts.add(text("SQL rules").in("h4"));
    parts.add(text(overview.sqlRules()).in("p"));
    List<List<Html>> rows = new ArrayList<>();
    TreeSet<Long> queries = new TreeSet<>(activity.savingsByQuery.keySet());
    queries.addAll(activity.verdictsByQuery.keySet());
    for (long query : queries.descendingSet()) {
      Activity.Savings saved =
          activity.savingsByQuery.getOrDefault(query, new Activity.Savings(0, 0));
      Activity.Verdicts said =
          activity.verdictsByQuery.getOrDefault(query, new Activity.Verdicts(List.of(), List.of()));
      String description = activity.descriptionOf(query);
      rows.add(
          List.of(
              query == SqlNames.NO_QUERY ? text("Others") : queryLink(query),
              description.isEmpty() ? text("") : queryLink(query, description).wrapping(),
              text(String.format(Locale.ROOT, "%,d", saved.droppedRows())),
              decisions(said)));
    }
    if (!rows.isEmpty()) {
      parts.add(
          Html.table(
              "faro-queries",
              List.of("Query", "Description", "Rows dropped", "What the rules decided"),
              rows));
    }
  }

  /** A large query has dozens of places where nothing is to be gained, so those are folded. */
  private static Html decisions(Activity.Verdicts said) {
    List<Html> lines = new ArrayList<>(lines(said.acted()));
    if (said.declined().size() > MOST_UNFOLDED) {
      List<Html> folded = new ArrayList<>(lines(said.declined()));
      folded.add(0, text("Where they declined, and why").in("summary"));
      lines.add(Html.all(folded).in("details"));
    } else {
      lines.addAll(lines(said.declined()));
    }
    return Html.all(lines);
  }

  private static List<Html> lines(List<String> sentences) {
    return sentences.stream().map(sentence -> text(sentence).in("div")).toList();
  }

  private static Html queryLink(long query) {
    return queryLink(query, query);
  }

  private static Html queryLink(long query, Object label) {
    return Html.link("../SQL/execution/?id=" + query, label);
  }

  private void paths() {
    CounterText all = new CounterText(activity.totals);
    long total = CounterText.PATHS.stream().mapToLong(all::get).sum();
    parts.add(text("Bytes that tasks have read").in("h4"));
    parts.add(
        text("Mapped bytes come straight from files on the same host. With READ a task copies them out of another executor's memory, and with WRITE that executor delivers them. Both use RDMA between hosts, and shared memory within one.")
            .in("p"));
    List<Html> bars =
        CounterText.PATHS.stream()
            .map(all::get)
            .map(bytes -> Html.bar(bytes, total, CounterText.size(bytes)))
            .toList();
    parts.add(Html.table("faro-paths", CounterText.PATH_NAMES, List.of(bars)));
    parts.add(text("Fallbacks to TCP").in("h4"));
    List<List<Html>> rows = new ArrayList<>();
    for (Counter why : all.fallbacks()) {
      rows.add(
          Stream.of(why.publicName(), all.get(why), why.meaning(), Fixes.of(why))
              .map(Html::text)
              .toList());
    }
    List<String> heads = List.of("Reason", "Blocks", "Meaning", "What to do");
    parts.add(rows.isEmpty() ? text("None.").in("p") : Html.table("faro-fallbacks", heads, rows));
  }

  private void shuffles() {
    List<List<Html>> rows = new ArrayList<>();
    new TreeMap<>(activity.shuffles)
        .descendingMap()
        .forEach(
            (id, shuffle) -> {
              List<Html> row = cells(Html.link("?" + PARAMETER + "=" + id, id), shuffle.counters());
              row.addAll(0, originCells(activity.originByShuffle.get(id)));
              rows.add(row);
            });
    List<String> heads = new ArrayList<>(List.of("Query", "Written by stage"));
    heads.addAll(heads("Shuffle"));
    parts.add(text("Shuffles").in("h4"));
    parts.add(Html.table("faro-shuffles", heads, rows));
  }

  private List<Html> originCells(OriginsEvent.@Nullable Origin origin) {
    return origin == null
        ? List.of(text(""), text(""))
        : List.of(
            origin.query() == SqlNames.NO_QUERY
                ? text("")
                : queryLink(origin.query(), label(origin.query())),
            Html.link("../stages/stage/?id=" + origin.stage() + "&attempt=0", origin.stage()));
  }

  private String label(long query) {
    String description = activity.descriptionOf(query);
    return query
        + (description.isEmpty()
            ? ""
            : ": " + StringUtils.abbreviate(description, LABEL_CHARACTERS));
  }

  private void executors() {
    List<List<Html>> rows = new ArrayList<>();
    sorted(activity.executors)
        .forEach(
            (id, executor) -> {
              List<Html> row = cells(text(id), executor.counters());
              row.add(
                  Html.bar(
                      executor.pinnedBytes(),
                      executor.budgetBytes(),
                      CounterText.size(executor.pinnedBytes())
                          + " of "
                          + CounterText.size(executor.budgetBytes())));
              row.add(text(CounterText.size(executor.peakPinnedBytes())));
              rows.add(row);
            });
    parts.add(text("Executors").in("h4"));
    parts.add(
        Html.table("faro-executors", heads("Executor", "Pinned at its last task", "Peak"), rows));
  }

  private void oneShuffle(String id) {
    Activity.Shuffle shuffle =
        id.matches("\\d{1,9}") ? activity.shuffles.get(Integer.parseInt(id)) : null;
    parts.add(text("Shuffle " + id).in("h4"));
    if (shuffle == null || shuffle.byExecutor().isEmpty()) {
      parts.add(
          text("No task has read it, or newer shuffles have taken the place of its details.")
              .in("p"));
    } else {
      List<List<Html>> rows = new ArrayList<>();
      sorted(shuffle.byExecutor())
          .forEach((executor, counters) -> rows.add(cells(text(executor), counters)));
      parts.add(Html.table("faro-readers", heads("Executor"), rows));
    }
    parts.add(Html.link("./", "All shuffles"));
  }

  private static <T> Map<String, T> sorted(Map<String, T> byExecutor) {
    Map<String, T> sorted = new TreeMap<>(PeerInfo.ID_ORDER);
    sorted.putAll(byExecutor);
    return sorted;
  }

  private static List<String> heads(String first, String... last) {
    return Stream.of(
            List.of(first),
            CounterText.PATH_NAMES,
            List.of("Fallbacks, in blocks", "Fetch latency", "Tasks waited"),
            List.of(last))
        .flatMap(List::stream)
        .toList();
  }

  private static List<Html> cells(Html first, Map<String, Long> counters) {
    CounterText figures = new CounterText(counters);
    List<Html> cells = new ArrayList<>(List.of(first));
    CounterText.PATHS.forEach(
        path -> cells.add(text(figures.get(path) == 0 ? "" : CounterText.size(figures.get(path)))));
    cells.add(text(figures.fallbacksInShort()));
    cells.add(text(figures.meanTransfer()));
    cells.add(text(CounterText.milliseconds(figures.get(Counter.WAIT_NANOS))));
    return cells;
  }
}
