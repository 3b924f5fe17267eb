package io.faro.moe.cluster;

import io.faro.moe.MoeConfig;
import io.faro.moe.cuda.CudaBackend;
import io.faro.moe.plugin.MoeSettings;
import io.faro.spark.compat.SparkConfig;
import io.faro.spark.conf.Settings;
import io.faro.transport.Deadline;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;

/** How many ranks a cluster gets, and what keeps them on GPUs of their own. */
public final class RankPlacement {
  private static final long EXECUTORS_WAIT_MS = 30_000;

  /**
   * Where no setting says how many executors will come, a young application waits this long for
   * another.
   */
  private static final long QUIET_MS = 3000;

  private static final Pattern LOCAL_CLUSTER = Pattern.compile("local-cluster\\[\\s*(\\d{1,6})");

  private final SparkContext spark;
  private final SparkConf conf;
  private final boolean needsCublas;

  /** Ranks in Python do not need cuBLAS in the JVM. */
  public RankPlacement(SparkContext spark, boolean needsCublas) {
    this.needsCublas = needsCublas;
    requireBarrierTasks(spark);
    this.spark = spark;
    conf = spark.getConf();
  }

  public static void requireBarrierTasks(SparkContext spark) {
    if (!spark.isLocal()
        && new SparkConfig(spark.getConf()).flag("spark.dynamicAllocation.enabled")) {
      throw new IllegalStateException(
          "MoE ranks are barrier tasks, which Spark refuses under spark.dynamicAllocation.enabled. Turn that off");
    }
  }

  /**
   * Waits for executors that are still starting. Spark itself would try for ten minutes before it
   * said that the tasks do not fit.
   *
   * @param asked 0 for one rank on each GPU, or without GPUs on each executor
   */
  public int ranks(int asked, int experts) {
    awaitExecutors(asked);
    if (slots() < Math.max(1, asked)) {
      throw new IllegalStateException(
          "The MoE stage needs %s tasks at once, but the executors can run %s. Ask for fewer ranks, or for more executors"
              .formatted(Math.max(1, asked), slots()));
    }
    return asked > 0
        ? asked
        : Math.min(Math.min(devices(), slots()), Math.min(experts, MoeConfig.MAX_RANKS));
  }

  /**
   * Spark fills one GPU with tasks that want a fraction before it takes the next. So ranks ask for
   * a whole one.
   */
  public Optional<ResourceProfile> profileFor(int ranks) {
    if (spark.isLocal()
        || gpusOfATask() == 0
        || gpusOfATask() >= 1
        || ranks == 1
        // It takes such a profile only from a standalone cluster.
        || spark.version().startsWith("3.5.0")
        || ranks > devices()) {
      return Optional.empty();
    }
    return Optional.of(
        new ResourceProfileBuilder()
            .require(
                new TaskResourceRequests()
                    .cpus(conf.getInt("spark.task.cpus", 1))
                    .resource("gpu", 1))
            .build());
  }

  private void awaitExecutors(int asked) {
    int expected = expectedExecutors();
    boolean isYoung = System.currentTimeMillis() - spark.startTime() < 2 * EXECUTORS_WAIT_MS;
    Deadline deadline = Deadline.afterMs(spark.isLocal() ? 0 : EXECUTORS_WAIT_MS);
    Deadline quiet = Deadline.afterMs(isYoung ? QUIET_MS : 0);
    for (int seen = executors(); !deadline.hasPassed(); LockSupport.parkNanos(100_000_000)) {
      if (executors() != seen) {
        seen = executors();
        quiet = Deadline.afterMs(QUIET_MS);
      }
      boolean allHaveCome =
          expected > 0 ? seen >= expected : asked == 0 && seen > 0 && quiet.hasPassed();
      if (allHaveCome || (asked > 0 && slots() >= asked)) {
        return;
      }
    }
  }

  /** Or 0 if that is unknown. */
  private int expectedExecutors() {
    Matcher localCluster = LOCAL_CLUSTER.matcher(spark.master());
    if (localCluster.lookingAt()) {
      return Integer.parseInt(localCluster.group(1));
    } else if (spark.master().startsWith("spark://")) {
      return conf.contains("spark.executor.cores")
          ? conf.getInt("spark.cores.max", 0) / conf.getInt("spark.executor.cores", 1)
          : 0;
    }
    return conf.getInt("spark.executor.instances", 0);
  }

  /** As the scheduler knows them, which is sooner than the status tracker. */
  private int executors() {
    return spark.schedulerBackend() instanceof CoarseGrainedSchedulerBackend cluster
        ? cluster.getExecutorsWithRegistrationTs().size()
        : 1;
  }

  private int slots() {
    return spark.maxNumConcurrentTasks(spark.resourceProfileManager().defaultResourceProfile());
  }

  private double gpusOfATask() {
    return conf.getDouble("spark.task.resource.gpu.amount", 0);
  }

  private int devices() {
    if (Settings.of(conf).get(MoeSettings.BACKEND).equals("cpu") && gpusOfATask() == 0) {
      return executors();
    } else if (spark.isLocal()) {
      return CudaBackend.whyUnusable(needsCublas).isEmpty() ? CudaBackend.count() : 1;
    }
    int gpus = gpusOfATask() == 0 ? 1 : conf.getInt("spark.executor.resource.gpu.amount", 1);
    return executors() * Math.max(1, gpus / (int) Math.max(1, gpusOfATask()));
  }
}
