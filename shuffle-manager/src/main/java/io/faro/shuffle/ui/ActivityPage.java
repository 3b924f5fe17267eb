package io.faro.shuffle.ui;

import static io.faro.spark.ui.Html.text;

import io.faro.shuffle.metrics.Counter;
import io.faro.spark.driver.PeerInfo;
import io.faro.spark.ui.Html;
import io.faro.spark.ui.TabSection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The content of the tab: everything, or one shuffle by executor. */
final class ActivityPage {
  static final String PARAMETER = "shuffle";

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
    CounterText all = new CounterText(activity.totals());
    long total = CounterText.PATHS.stream().mapToLong(all::get).sum();
    parts.add(text("Bytes that tasks have read").in("h4"));
    parts.add(
        Html.table(
            "faro-paths",
            CounterText.PATH_NAMES,
            List.of(
                CounterText.PATHS.stream()
                    .map(path -> Html.bar(all.get(path), total, CounterText.size(all.get(path))))
                    .toList())));
    parts.add(text("Fallbacks to TCP").in("h4"));
    parts.add(
        all.fallbacks().isEmpty()
            ? text("None.").in("p")
            : Html.table(
                "faro-fallbacks",
                List.of("Reason", "Blocks", "Meaning"),
                all.fallbacks().stream()
                    .map(
                        reason ->
                            List.of(
                                text(reason.publicName()),
                                text(all.get(reason)),
                                text(reason.meaning())))
                    .toList()));
    executors();
    List<List<Html>> rows = new ArrayList<>();
    new TreeMap<>(activity.shuffles())
        .descendingMap()
        .forEach(
            (id, shuffle) ->
                rows.add(cells(Html.link("?" + PARAMETER + "=" + id, id), shuffle.counters())));
    parts.add(text("Shuffles").in("h4"));
    parts.add(Html.table("faro-shuffles", heads("Shuffle"), rows));
    for (TabSection section : SECTIONS) {
      new TreeMap<>(activity.sections().getOrDefault(section.storedName(), Map.of()))
          .descendingMap()
          .forEach((stage, figures) -> parts.add(section.render(stage, figures)));
    }
  }

  private void executors() {
    List<List<Html>> rows = new ArrayList<>();
    sorted(activity.executors())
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
        id.matches("\\d{1,9}") ? activity.shuffles().get(Integer.parseInt(id)) : null;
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
