package io.faro.sql.expression;

import static java.util.Objects.requireNonNull;

import io.faro.spark.compat.SparkInternals;
import io.faro.sql.compat.BaseSubquery;
import io.faro.sql.compat.Metrics;
import io.faro.sql.compat.Operators;
import io.faro.sql.compat.Sessions;
import io.faro.sql.plan.Guard;
import io.faro.sql.plan.Listings;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.util.ThreadUtils;
import org.jspecify.annotations.Nullable;

/**
 * The subquery that collects a filter's keys. It differs from Spark's in two ways.
 *
 * <p>It has threads of its own. One filter may wait for another, which in Spark's bounded pool
 * could deadlock when many queries run at once.
 *
 * <p>If its job fails, or its files change meanwhile, the filter lets every row pass and the query
 * goes on.
 */
public final class FaroKeysExec extends BaseSubquery {
  public static final String SIZE = "filterBytes";
  private static final String TIME = "collectTime";
  private static final long serialVersionUID = 1;

  /** A subquery without a row is null. */
  private static final InternalRow[] NO_FILTER = {};

  /** Only a class of its own keeps executors from making the pool. */
  private static final class Threads {
    static final ExecutorService POOL = ThreadUtils.newDaemonCachedThreadPool("faro-join-filter");
  }

  private final String name;
  private final SparkPlan child;
  private transient @Nullable Future<InternalRow[]> result;
  private final Metrics metrics = new Metrics();

  public FaroKeysExec(String name, SparkPlan child) {
    this.name = name;
    this.child = child;
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return metrics.of(this, TIME, "time to collect keys (ms)", SIZE, "bytes of the filter");
  }

  private synchronized Future<InternalRow[]> start() {
    if (result == null) {
      result = Sessions.submit(this, Threads.POOL, this::collectKeys);
    }
    return result;
  }

  private InternalRow[] collectKeys() {
    long startNanos = System.nanoTime();
    long listing = listing();
    InternalRow[] rows =
        Guard.optionalJob(
                sparkContext(),
                "A query goes on without one of Faro's join filters",
                child::executeCollect)
            .orElse(NO_FILTER);
    // After a change, the query's own scan of the source may see the new files.
    if (rows.length == 0 || listing != listing()) {
      return NO_FILTER;
    }
    SQLMetric time = longMetric(TIME);
    SQLMetric size = longMetric(SIZE);
    time.add(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos));
    size.add((long) ((UnsafeRow) rows[0]).getSizeInBytes());
    Sessions.postDriverMetrics(sparkContext(), List.of(time, size));
    return rows;
  }

  private long listing() {
    return Operators.logicalPlanOf(child).map(Listings::fingerprint).orElse(0L);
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
  public RDD<InternalRow> doExecute() {
    throw new UnsupportedOperationException("A subquery is only collected");
  }

  @Override
  public SparkPlan doCanonicalize() {
    return new FaroKeysExec("", child.canonicalized());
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
  protected SparkPlan withChild(SparkPlan newChild) {
    return new FaroKeysExec(name, newChild);
  }

  @Override
  public List<Object> fields() {
    return List.of(name, child);
  }
}
