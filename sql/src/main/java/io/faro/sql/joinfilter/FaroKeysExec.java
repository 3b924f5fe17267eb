package io.faro.sql.joinfilter;

import static java.util.Objects.requireNonNull;

import io.faro.spark.compat.SparkInternals;
import io.faro.sql.compat.BaseSubquery;
import io.faro.sql.compat.Metrics;
import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Sessions;
import io.faro.sql.compat.Trees;
import io.faro.sql.rule.Decisions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.util.ThreadUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * The subquery that collects a filter's keys. It differs from Spark's in three ways.
 *
 * <p>It has threads of its own. One filter may wait for another, which in Spark's bounded pool
 * could deadlock when many queries run at once.
 *
 * <p>If its job fails, or a trial shows that it would not pay, the filter lets every row pass and
 * the query goes on.
 *
 * <p>Its result is the ticket of a {@link StoredFilter}.
 */
public final class FaroKeysExec extends BaseSubquery {
  public static final String SIZE = "filterBytes";

  /** On the subquery's logical plan: where to say that the filter was given up. */
  public static final TreeNodeTag<Decisions.Place> PLACE = new TreeNodeTag<>("faro.filter");

  private static final String TIME = "collectTime";
  private static final long serialVersionUID = 1;

  /** A subquery without a row is null. */
  private static final InternalRow[] NO_FILTER = {};

  /** It runs first, and gives true if the source keeps too many of its rows. */
  public record Trial(SparkPlan plan) {
    boolean fails() {
      InternalRow[] rows = plan.executeCollect();
      return rows.length > 0 && !rows[0].isNullAt(0) && rows[0].getBoolean(0);
    }

    @Override
    public String toString() {
      return "after a trial";
    }
  }

  /** Only a class of its own keeps executors from making the pool. */
  private static final class Threads {
    static final ExecutorService POOL = ThreadUtils.newDaemonCachedThreadPool("faro-join-filter");
  }

  private final String name;
  private final SparkPlan child;
  private final transient Option<Trial> trial;
  private transient @Nullable Future<InternalRow[]> result;
  private final Metrics metrics =
      new Metrics(Map.of(TIME, "time to collect keys (ms)", SIZE, "bytes of the filter"));

  public FaroKeysExec(String name, SparkPlan child, Option<Trial> trial) {
    this.trial = trial;
    this.name = name;
    this.child = child;
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return metrics.of(this);
  }

  private synchronized Future<InternalRow[]> start() {
    if (result == null) {
      result = Sessions.submit(this, Threads.POOL, this::collectKeys);
    }
    return result;
  }

  private InternalRow[] collectKeys() {
    try {
      return collect();
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      if (isCancellation(e) || sparkContext().isStopped()) {
        throw e;
      }
      LoggerFactory.getLogger(FaroKeysExec.class)
          .warn("A query goes on without one of Faro's join filters: {}", e.toString());
      return giveUp("the job that collects its keys has failed");
    }
  }

  /** Whether a job ended because someone cancelled it. Spark 3.5 says so only in words. */
  private static boolean isCancellation(Throwable failure) {
    return ExceptionUtils.getThrowableList(failure).stream()
        .anyMatch(
            cause ->
                cause instanceof InterruptedException
                    || (cause instanceof SparkException
                        && String.valueOf(cause.getMessage()).contains("cancel")));
  }

  private InternalRow[] collect() {
    long startNanos = System.nanoTime();
    if (trial.exists(Trial::fails)) {
      return giveUp("in a sample, the source's conditions keep too many rows");
    }
    InternalRow[] rows = child.executeCollect();
    if (rows.length == 0 || rows[0].isNullAt(0)) {
      return giveUp("its keys do not fit the size that a filter may have");
    }
    byte[] filter = rows[0].getBinary(0);
    SQLMetric time = longMetric(TIME);
    SQLMetric size = longMetric(SIZE);
    time.add(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos));
    size.add((long) filter.length);
    Sessions.postDriverMetrics(sparkContext(), List.of(time, size));
    return new InternalRow[] {new GenericInternalRow(new Object[] {StoredFilter.store(filter)})};
  }

  private InternalRow[] giveUp(String reason) {
    Operators.logicalPlanOf(child)
        .flatMap(plan -> Trees.tag(plan, PLACE))
        .ifPresent(
            place -> {
              place.gaveUp(reason);
              place.publish(sparkContext());
            });
    return NO_FILTER;
  }

  @Override
  public void doPrepare() {
    var unused = start();
  }

  @Override
  public InternalRow[] executeCollect() {
    try {
      return start().get();
    } catch (ExecutionException e) {
      throw SparkInternals.raise(requireNonNull(e.getCause()));
    } catch (InterruptedException e) {
      throw SparkInternals.raise(e);
    }
  }

  @Override
  public SparkPlan doCanonicalize() {
    return new FaroKeysExec("", child.canonicalized(), Option.empty());
  }

  /** By this name the SQL tab draws a subquery once, and outside the stage that waits for it. */
  @Override
  public String nodeName() {
    return "Subquery";
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public SparkPlan child() {
    return child;
  }

  @Override
  public List<Object> fields() {
    return Arrays.asList(name, child, trial); // Executors have no trial.
  }
}
