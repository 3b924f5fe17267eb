package io.faro.shuffle.ui;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.metrics.Counter;
import io.faro.spark.metrics.SqlNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/** What Faro has done, in the plain words of the tab's first lines and of Python's report. */
final class Overview {
  private static final int LATEST_QUERIES = 3;
  private static final int MOST_SENTENCES = 8;

  private final Activity activity;
  private final StatusEvent status;
  private final CounterText counters;
  private final long totalBytes;

  Overview(Activity activity) {
    this.activity = activity;
    status = activity.status;
    counters = new CounterText(activity.totals);
    totalBytes = CounterText.PATHS.stream().mapToLong(counters::get).sum();
  }

  boolean standsAside() {
    return !status.whyNoShuffle().isEmpty();
  }

  String headline() {
    if (standsAside()) {
      return "Faro stands aside and leaves all shuffles to Spark, because "
          + status.whyNoShuffle()
          + ".";
    }
    boolean isManager = status.otherManager().isEmpty();
    String active = "Faro is active" + (isManager ? "" : " beside " + status.otherManager());
    String read = isManager ? "read" : "fetched from other executors";
    if (totalBytes == 0) {
      return active + ", and no shuffle data has been " + read + " yet.";
    }
    long unknown = EarlierLogs.bytesOfUnknownTransport(counters::get);
    return "%s: of the %s that tasks have %s, %s, %s by shared memory or from files on the same host, and %s by TCP."
            .formatted(
                active,
                CounterText.size(totalBytes),
                read,
                unknown > 0
                    ? share(unknown) + " came by READ or WRITE over a transport that this log omits"
                    : share(counters.get(Counter.RDMA_BYTES)) + " came by RDMA",
                share(counters.get(Counter.SHM_BYTES) + counters.get(Counter.MAPPED_BYTES)),
                share(counters.get(Counter.TCP_BYTES)))
        + (counters.get(Counter.NO_RDMA) > 0
            ? " These hosts have no RDMA, so TCP is the normal path between them."
            : "");
  }

  /** It says 0% and 100% only where they are exact. */
  private String share(long bytes) {
    long percent = Math.round(100.0 * (double) bytes / (double) Math.max(1, totalBytes));
    if (percent == 0 && bytes > 0) {
      return "under 1%";
    }
    return percent == 100 && bytes < totalBytes ? "over 99%" : percent + "%";
  }

  String sqlRules() {
    Activity.Savings all =
        activity.savingsByQuery.values().stream()
            .reduce(new Activity.Savings(0, 0), Activity.Savings::plus);
    List<String> saved = new ArrayList<>();
    if (all.droppedRows() > 0) {
      saved.add("Join filters dropped " + count(all.droppedRows(), "row") + " before any shuffle.");
    }
    if (all.hashJoins() > 0) {
      saved.add("Hash joins replaced the sorts of " + count(all.hashJoins(), "join") + ".");
    }
    if (!saved.isEmpty()) {
      return String.join(" ", saved);
    }
    if (activity.verdictsByQuery.values().stream().anyMatch(said -> !said.acted().isEmpty())) {
      return "They have acted on recent queries, which are listed below.";
    }
    if (status.equals(EarlierLogs.STATUS)) {
      return "This log is from a release that did not record them.";
    }
    return status.whyNoSqlRules().isEmpty()
        ? "They have saved nothing so far. They act on joins and aggregates of large tables."
        : "They are off, because " + status.whyNoSqlRules() + ".";
  }

  /** Empty without replicas. */
  String replicas() {
    return counters.get(Counter.COPIES) + counters.get(Counter.COPIES_REFUSED) == 0
        ? ""
        : "Copies of map outputs: %s stored (%s), %s refused. Tasks have read %s from a copy after a failure."
            .formatted(
                counters.get(Counter.COPIES),
                CounterText.size(counters.get(Counter.COPY_BYTES)),
                counters.get(Counter.COPIES_REFUSED),
                count(counters.get(Counter.COPY_BLOCKS_READ), "block"));
  }

  private static String count(long number, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", number, noun, number == 1 ? "" : "s");
  }

  /** Pairs of a topic and what there is to say about it. */
  List<List<String>> topics() {
    List<List<String>> topics = new ArrayList<>();
    if (!standsAside()) {
      topics.add(path("RDMA", Counter.RDMA_BYTES));
      topics.add(path("Shared memory", Counter.SHM_BYTES));
      topics.add(path("Files on the same host", Counter.MAPPED_BYTES));
      topics.add(path("TCP", Counter.TCP_BYTES));
    }
    if (!replicas().isEmpty()) {
      topics.add(List.of("Replicas", replicas()));
    }
    topics.add(List.of("SQL rules", sqlRules()));
    topics.addAll(latestDecisions());
    for (Counter reason : counters.fallbacks()) {
      String blocks = count(counters.get(reason), "block");
      topics.add(
          List.of("Fell back to TCP", blocks + ". " + reason.meaning() + " " + Fixes.of(reason)));
    }
    if (!standsAside() && counters.fallbacks().isEmpty()) {
      topics.add(List.of("Fell back to TCP", "Nothing"));
    }
    return topics;
  }

  /** Those of the last few queries on which a rule has decided. The tab has the rest. */
  private List<List<String>> latestDecisions() {
    List<List<String>> topics = new ArrayList<>();
    NavigableSet<Long> queries = new TreeSet<>(activity.verdictsByQuery.keySet()).descendingSet();
    for (long query : queries.stream().limit(LATEST_QUERIES).toList()) {
      Activity.Verdicts said = requireNonNull(activity.verdictsByQuery.get(query));
      List<String> sentences =
          Stream.concat(said.acted().stream(), said.declined().stream()).toList();
      topics.add(
          List.of(
              query == SqlNames.NO_QUERY ? "Other jobs" : "Query " + query,
              activity.descriptionOf(query)));
      sentences.stream().limit(MOST_SENTENCES).forEach(each -> topics.add(List.of("", each)));
      if (sentences.size() > MOST_SENTENCES) {
        topics.add(List.of("", "The Faro tab and faro.explain(df) have the rest."));
      }
    }
    return topics;
  }

  private List<String> path(String name, Counter bytes) {
    return List.of(
        name, CounterText.size(counters.get(bytes)) + " (" + share(counters.get(bytes)) + ")");
  }
}
