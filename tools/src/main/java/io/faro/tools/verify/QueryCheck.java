package io.faro.tools.verify;

import io.faro.spark.ui.RuleEvent;
import io.faro.sql.conf.SqlSettings;
import io.faro.tools.report.Terminal;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** Runs one query with the rules off and on, in turns, and judges the answers. */
final class QueryCheck extends SparkListener {
  /** A difference counts only if Spark's own answer stays the same in so many more runs. */
  private static final int CONFIRMING_RUNS = 2;

  /** It has rows or an error. */
  private record Attempt(@Nullable RowDigest rows, String error, double seconds) {}

  private final SparkSession spark;
  private final SqlStatement statement;
  private final Set<String> firedRules = new ConcurrentSkipListSet<>();
  private final List<Attempt> off = new ArrayList<>();
  private final List<Attempt> on = new ArrayList<>();
  private ResultOrder order = ResultOrder.NONE;

  private QueryCheck(SparkSession spark, SqlStatement statement) {
    this.spark = spark;
    this.statement = statement;
  }

  static Verification.Checked run(SparkSession spark, SqlStatement query, int runs)
      throws TimeoutException {
    QueryCheck check = new QueryCheck(spark, query);
    spark.sparkContext().addSparkListener(check);
    try {
      return check.run(runs);
    } finally {
      spark.sparkContext().removeSparkListener(check);
    }
  }

  @SuppressWarnings("GuardedBy") // Spark takes that lock itself.
  private Verification.Checked run(int runs) throws TimeoutException {
    if (runs == 1) {
      var unused = attempt(false); // Or the time to warm Java up would pass for a gain.
    }
    for (int round = 0; round < runs && error(off).isEmpty() && error(on).isEmpty(); round++) {
      off.add(attempt(false));
      on.add(attempt(true));
    }
    double secondsOff = fastest(off);
    for (int round = 0;
        round < CONFIRMING_RUNS && verdict() == Verification.Outcome.DIFFERENT;
        round++) {
      off.add(attempt(false));
    }
    spark.sparkContext().listenerBus().waitUntilEmpty();
    return new Verification.Checked(
        statement.place(),
        statement.shortText(),
        verdict(),
        new Verification.Side(rows(off), secondsOff, error(off)),
        new Verification.Side(rows(on), fastest(on), error(on)),
        List.copyOf(firedRules));
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event instanceof RuleEvent decision && decision.outcome().equals(RuleEvent.FIRED)) {
      firedRules.add(decision.rule());
    }
  }

  private Attempt attempt(boolean withRules) {
    String key = SqlSettings.ENABLED.key();
    String own = spark.conf().get(key, "auto");
    spark.conf().set(key, withRules ? own.equals("always") ? own : "auto" : "off");
    spark
        .sparkContext()
        .setJobDescription(statement.place() + (withRules ? ", rules on" : ", rules off"));
    long startNanos = System.nanoTime();
    try {
      Dataset<Row> query = spark.sql(statement.text());
      order = ResultOrder.of(query.queryExecution().analyzed());
      int[] keys = order.columns().stream().mapToInt(column -> column).toArray();
      MapPartitionsFunction<Row, RowDigest> digest =
          rows -> List.of(RowDigest.of(rows, keys)).iterator();
      RowDigest rows =
          RowDigest.joined(
              query
                  .mapPartitions(digest, Encoders.javaSerialization(RowDigest.class))
                  .collectAsList());
      return new Attempt(rows, "", secondsSince(startNanos));
    } catch (Exception e) { // Spark throws checked exceptions that it does not declare.
      return new Attempt(null, Terminal.describe(e), secondsSince(startNanos));
    } finally {
      spark.conf().set(key, own);
    }
  }

  private static double secondsSince(long startNanos) {
    return (double) TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos) / 1e3;
  }

  private Verification.Outcome verdict() {
    List<Attempt> all = Stream.concat(off.stream(), on.stream()).toList();
    if (!error(all).isEmpty()) {
      return Verification.Outcome.FAILED;
    } else if (!agree(all, RowDigest::roundedSum)) {
      return differenceIn(RowDigest::roundedSum);
    } else if (!agree(all, RowDigest::keyChain)) {
      return order.showsTies()
          ? differenceIn(RowDigest::keyChain)
          : Verification.Outcome.UNSURE_ORDER;
    } else if (!agree(all, RowDigest::answer)) {
      return Verification.Outcome.LAST_DIGITS;
    }
    return order.columns().isEmpty() || agree(all, RowDigest::chain)
        ? Verification.Outcome.EQUAL
        : Verification.Outcome.OTHER_ORDER;
  }

  private Verification.Outcome differenceIn(Function<RowDigest, Object> part) {
    return agree(off, part) ? Verification.Outcome.DIFFERENT : Verification.Outcome.VARIES;
  }

  private static boolean agree(List<Attempt> attempts, Function<RowDigest, Object> part) {
    return answers(attempts).map(part).distinct().count() == 1;
  }

  private static Stream<RowDigest> answers(List<Attempt> attempts) {
    return attempts.stream().map(Attempt::rows).filter(Objects::nonNull);
  }

  private static long rows(List<Attempt> attempts) {
    return answers(attempts).mapToLong(RowDigest::rows).findFirst().orElse(0);
  }

  private static String error(List<Attempt> attempts) {
    return attempts.stream()
        .map(Attempt::error)
        .filter(error -> !error.isEmpty())
        .findFirst()
        .orElse("");
  }

  private static double fastest(List<Attempt> attempts) {
    return attempts.stream().mapToDouble(Attempt::seconds).min().orElseThrow();
  }
}
