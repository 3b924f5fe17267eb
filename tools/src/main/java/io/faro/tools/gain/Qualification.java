package io.faro.tools.gain;

import io.faro.tools.logs.Application;
import io.faro.tools.logs.EventLog;
import io.faro.tools.logs.Query;
import io.faro.tools.plans.Work;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one application would gain.
 *
 * @param gain over the time in which its queries ran
 * @param queries those that gain most, with the best first
 */
public record Qualification(
    Application application,
    Gain gain,
    String reason,
    Map<Work, Double> timeShares,
    List<String> obstacles,
    long queryCount,
    List<Estimate> queries) {

  static final Comparator<Estimate> BY_GAIN =
      Comparator.<Estimate>comparingDouble(each -> each.gain().likely())
          .thenComparingDouble(each -> each.query().seconds());

  /** A smaller share of the time is not named as a reason. */
  private static final double LEAST_NAMED_SHARE = 0.05;

  private static final int MOST_NAMED = 3;

  /** What one query would gain. */
  public record Estimate(Query query, Gain gain, String reason, Map<Work, Double> timeShares) {}

  static Qualification of(EventLog log, int keptQueries) throws IOException {
    Sums sums = new Sums(keptQueries);
    return sums.result(log.read(sums::add));
  }

  private static String reasonFor(
      Gain gain, Map<Work, Double> shares, Application application, Obstacles obstacles) {
    if (application.usesFaro()) {
      return "already runs on Faro";
    } else if (obstacles.keepFaroOut()) {
      return "little to gain; its settings keep Faro out";
    }
    List<String> named =
        shares.entrySet().stream()
            .filter(
                share ->
                    share.getValue() >= LEAST_NAMED_SHARE
                        && share.getKey() != Work.SECOND_SCANS
                        && obstacles.allow(share.getKey()))
            .sorted(Map.Entry.<Work, Double>comparingByValue().reversed())
            .limit(MOST_NAMED)
            .map(share -> Math.round(100 * share.getValue()) + "% " + share.getKey().words())
            .toList();
    return (gain.littleToGain() ? "little to gain; " : "")
        + (named.isEmpty()
            ? "almost no time in what Faro speeds up"
            : "task time: " + String.join(", ", named));
  }

  private static final class Sums {
    private final PriorityQueue<Estimate> best = new PriorityQueue<>(BY_GAIN);
    private final Map<Work, Double> secondsByWork = new EnumMap<>(Work.class);
    private final int keptQueries;
    private @Nullable Obstacles obstacles;
    private long count;
    private double seconds;
    private double likelySeconds;
    private double slowestSeconds;
    private double fastestSeconds;
    private double taskSeconds;

    Sums(int keptQueries) {
      this.keptQueries = keptQueries;
    }

    private Obstacles obstacles(Application application) {
      if (obstacles == null) {
        obstacles = new Obstacles(application);
      }
      return obstacles;
    }

    void add(Application application, Query query) {
      Obstacles known = obstacles(application);
      known.check(query);
      Gain gain = GainModel.predict(query, known);
      Map<Work, Double> shares = GainModel.shares(query);
      best.add(new Estimate(query, gain, reasonFor(gain, shares, application, known), shares));
      if (best.size() > keptQueries) {
        best.remove();
      }
      count++;
      seconds += query.seconds();
      likelySeconds += query.seconds() / gain.likely();
      slowestSeconds += query.seconds() / gain.low();
      fastestSeconds += query.seconds() / gain.high();
      double tasks = query.tasks().seconds();
      taskSeconds += tasks;
      shares.forEach((work, share) -> secondsByWork.merge(work, tasks * share, Double::sum));
    }

    Qualification result(Application application) {
      Gain gain =
          seconds == 0
              ? Gain.NONE
              : new Gain(
                  seconds / likelySeconds, seconds / slowestSeconds, seconds / fastestSeconds);
      double all = Math.max(1e-3, taskSeconds);
      Map<Work, Double> shares = new EnumMap<>(Work.class);
      Stream.of(Work.values())
          .forEach(work -> shares.put(work, secondsByWork.getOrDefault(work, 0.0) / all));
      List<Estimate> ranked = new ArrayList<>(best);
      ranked.sort(BY_GAIN.reversed());
      Obstacles known = obstacles(application);
      return new Qualification(
          application.withoutSettings(),
          gain,
          count == 0
              ? "little to gain; the log has no query"
              : reasonFor(gain, shares, application, known),
          shares,
          known.sentences(),
          count,
          ranked);
    }
  }
}
