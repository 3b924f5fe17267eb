package io.faro.it;

import static java.util.Objects.requireNonNull;

import io.faro.harness.EveryExecutor;
import io.faro.harness.Signals;
import io.faro.transport.Deadline;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.sql.SparkSession;

/**
 * The {@code groupByKey} job in pieces, so that something can happen between them, and a record of
 * what Spark's scheduler saw. A play throws if what it set out to cause did not happen.
 */
final class Scenario extends SparkListener {
  /** The job on stock Spark that gives the same answer. */
  static final String LIKE = "groupByKey";

  private static final Duration PATIENCE = Duration.ofMinutes(3);

  interface Play {
    String answer(Scenario scenario) throws Exception;
  }

  final SparkSession spark;
  final JavaSparkContext context;
  private final List<SparkListenerTaskEnd> ends = new CopyOnWriteArrayList<>();
  private final Set<String> lost = ConcurrentHashMap.newKeySet();

  Scenario(SparkSession spark) {
    this.spark = spark;
    context = JavaSparkContext.fromSparkContext(spark.sparkContext());
  }

  String run(Play play) throws Exception {
    context.sc().addSparkListener(this);
    try {
      return play.answer(this);
    } finally {
      context.sc().removeSparkListener(this);
    }
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    ends.add(end);
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    lost.add(event.executorId());
  }

  JavaPairRDD<Long, Long> input() {
    return RddJobs.numbers(spark, RddJobs.RECORDS, 1000);
  }

  static JavaPairRDD<Long, Long> shuffle(JavaPairRDD<Long, Long> input) {
    return input.partitionBy(new HashPartitioner(RddJobs.REDUCERS));
  }

  /** It needs no further shuffle. */
  static JavaRDD<String> digests(JavaPairRDD<Long, Long> shuffled) {
    return RddJobs.digests(shuffled.groupByKey(RddJobs.REDUCERS).mapValues(RddJobs::sum));
  }

  static String answer(JavaPairRDD<Long, Long> shuffled) {
    return digests(shuffled).collect().toString();
  }

  /** A shuffle whose outputs exist, and have been read once. */
  JavaPairRDD<Long, Long> finishedShuffle() {
    JavaPairRDD<Long, Long> shuffled = shuffle(input());
    shuffled.count();
    return shuffled;
  }

  /** Also requires that no map of the scenario's one shuffle has run twice. */
  String answerFromTheSameOutputs(JavaPairRDD<Long, Long> shuffled) throws TimeoutException {
    String answer = answer(shuffled);
    require(finishedMaps().size() == RddJobs.MAPS, "each map ran once");
    return answer;
  }

  List<SparkListenerTaskEnd> taskEnds() throws TimeoutException {
    context.sc().listenerBus().waitUntilEmpty(PATIENCE.toMillis());
    return ends;
  }

  List<TaskInfo> finishedMaps() throws TimeoutException {
    return taskEnds().stream()
        .filter(end -> end.taskType().equals("ShuffleMapTask") && end.taskInfo().successful())
        .map(SparkListenerTaskEnd::taskInfo)
        .toList();
  }

  Set<String> lostExecutors() {
    return lost;
  }

  void awaitExecutors(int count) throws Exception {
    await(() -> EveryExecutor.count(context) == count, "there are " + count + " executors");
    if (count > 0) {
      EveryExecutor.processIds(context); // A new one takes no task at first.
    }
  }

  /** Signals the executor of the first map, and waits until Spark has lost it. */
  void loseAnOwner(String signal) throws Exception {
    String owner = finishedMaps().get(0).executorId();
    Signals.send(signal, requireNonNull(EveryExecutor.processIds(context).get(owner)));
    await(() -> lost.contains(owner), "the owner is gone");
  }

  static void await(Callable<Boolean> condition, String what) throws Exception {
    for (Deadline limit = Deadline.afterMs(PATIENCE.toMillis());
        !condition.call();
        Thread.sleep(100)) {
      require(!limit.hasPassed(), what);
    }
  }

  static void require(boolean condition, String what) {
    if (!condition) {
      throw new IllegalStateException("Expected that " + what);
    }
  }
}
