package io.faro.shuffle.ui;

import static io.faro.shuffle.ui.Html.text;

import io.faro.shuffle.metrics.Counter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The content of the tab: everything, or one shuffle by executor. */
final class ActivityPage {
  static final String PARAMETER = "shuffle";

  private static final int EXPERTS_IN_ROW = 8;
  private static final Comparator<String> BY_NUMBER =
      Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder());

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
    Figures all = new Figures(activity.totals());
    long total = Figures.PATHS.stream().mapToLong(all::get).sum();
    parts.add(text("Bytes that tasks have read").in("h4"));
    parts.add(
        Html.table(
            "faro-paths",
            Figures.PATH_NAMES,
            List.of(
                Figures.PATHS.stream()
                    .map(path -> Html.bar(all.get(path), total, Figures.size(all.get(path))))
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
    new TreeMap<>(activity.expertLoadByStage()).descendingMap().forEach(this::experts);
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
                      Figures.size(executor.pinnedBytes())
                          + " of "
                          + Figures.size(executor.budgetBytes())));
              row.add(text(Figures.size(executor.peakPinnedBytes())));
              rows.add(row);
            });
    parts.add(text("Executors").in("h4"));
    parts.add(
        Html.table("faro-executors", heads("Executor", "Pinned at its last task", "Peak"), rows));
  }

  private void experts(int stage, List<Long> load) {
    long most = Collections.max(load);
    List<List<Html>> rows = new ArrayList<>();
    for (int first = 0; first < load.size(); first += EXPERTS_IN_ROW) {
      int end = Math.min(load.size(), first + EXPERTS_IN_ROW);
      List<Html> row = new ArrayList<>(List.of(text(first + " to " + (end - 1))));
      load.subList(first, end).forEach(tokens -> row.add(Html.bar(tokens, most, tokens)));
      rows.add(row);
    }
    parts.add(text("MoE tokens for each expert, stage " + stage).in("h4"));
    parts.add(
        Html.table(
            "faro-experts-" + stage,
            Stream.concat(
                    Stream.of("Experts"),
                    IntStream.range(0, Math.min(load.size(), EXPERTS_IN_ROW))
                        .mapToObj(i -> "+" + i))
                .toList(),
            rows));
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
    Map<String, T> sorted = new TreeMap<>(BY_NUMBER);
    sorted.putAll(byExecutor);
    return sorted;
  }

  private static List<String> heads(String first, String... last) {
    return Stream.of(
            List.of(first),
            Figures.PATH_NAMES,
            List.of("Fallbacks, in blocks", "Fetch latency", "Tasks waited"),
            List.of(last))
        .flatMap(List::stream)
        .toList();
  }

  private static List<Html> cells(Html first, Map<String, Long> counters) {
    Figures figures = new Figures(counters);
    List<Html> cells = new ArrayList<>(List.of(first));
    Figures.PATHS.forEach(
        path -> cells.add(text(figures.get(path) == 0 ? "" : Figures.size(figures.get(path)))));
    cells.add(text(figures.fallbacksInShort()));
    cells.add(text(figures.meanTransfer()));
    cells.add(text(Figures.milliseconds(figures.get(Counter.WAIT_NANOS))));
    return cells;
  }
}
