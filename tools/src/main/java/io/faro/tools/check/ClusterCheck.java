package io.faro.tools.check;

import io.faro.shuffle.FaroShuffleManager;
import io.faro.spark.compat.ScalaCollections;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import io.faro.transport.Deadline;
import io.faro.transport.Secret;
import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Function1;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/** A Spark application that moves verified data between its executors, with Faro's settings. */
public final class ClusterCheck {
  private static final String MANAGER = FaroShuffleManager.class.getName();
  private static final long EXECUTORS_WAIT_MS = 120_000;
  private static final long SETTLED_MS = 3000;

  private ClusterCheck() {}

  /**
   * Prints the matrix, and throws if a path that the hosts have does not work, or fails under load.
   */
  public static void run() {
    SparkConf conf =
        new SparkConf()
            .setIfMissing("spark.app.name", "Faro check")
            .setIfMissing("spark.scheduler.minRegisteredResourcesRatio", "1")
            // A barrier stage needs these, and its results need no class registered.
            .set("spark.dynamicAllocation.enabled", "false")
            .set("spark.serializer", "org.apache.spark.serializer.JavaSerializer");
    Optional<String> idle = whyUnused(conf);
    Setting.unknownKeys(conf).forEach(System.out::println);
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      int slots = awaitSlots(spark.sc());
      JavaRDD<Integer> tasks = spark.parallelize(Collections.nCopies(slots, 0), slots);
      ClassTag<CheckResult> tag = ClassTag.apply(CheckResult.class);
      Task task = new Task(Secret.randomText());
      List<CheckResult> all =
          tasks.rdd().barrier().mapPartitions(task, false, tag).toJavaRDD().collect();
      List<PairResult> results = only(PairResult.class, all);
      List<LoadResult> underLoad = only(LoadResult.class, all);
      System.out.println(ResultMatrix.of(results));
      if (underLoad.stream().anyMatch(result -> result.owners() > 0)) {
        System.out.println(LoadResult.describe(underLoad));
      }
      idle.ifPresent(
          why -> System.out.println("With these settings, shuffles would not use Faro: " + why));
      long tcp = results.stream().filter(result -> result.path().equals(PairResult.TCP)).count();
      long failed = results.stream().filter(PairResult::failed).count();
      if (failed > 0) {
        throw new IllegalStateException(
            "%s of %s pairs have no one-sided path. Run 'java -jar faro.jar doctor' on their hosts"
                .formatted(failed, results.size()));
      }
      if (underLoad.stream().anyMatch(result -> !result.failures().isEmpty())) {
        throw new IllegalStateException(
            "Transfers failed under load. On RoCE, check that flow control and ECN are on for %s, or raise %s"
                .formatted(Setting.TRAFFIC_CLASS.key(), Setting.ACK_TIMEOUT.key()));
      }
      long executors = results.stream().map(PairResult::reader).distinct().count();
      long hosts = results.stream().map(PairResult::readersHost).distinct().count();
      System.out.println(
          (tcp == 0
                  ? "All %s pairs have moved verified data by READ and by WRITE."
                      .formatted(results.size())
                  : "%s of %s pairs have no RDMA, so TCP is their normal path. Faro's writer, reader and SQL rules work there too."
                      .formatted(tcp, results.size()))
              + " Executors: %s. Hosts: %s.".formatted(executors, hosts)
              + (hosts > 1
                  ? ""
                  : " Nothing has crossed the network; for that, name a --master with executors on several hosts."));
    }
  }

  private static <T> List<T> only(Class<T> type, List<CheckResult> results) {
    return results.stream().filter(type::isInstance).map(type::cast).toList();
  }

  private static Optional<String> whyUnused(SparkConf conf) {
    Settings settings = Settings.of(conf);
    if (!conf.get("spark.shuffle.manager", "").equals(MANAGER)) {
      return Optional.of("spark.shuffle.manager is not " + MANAGER);
    }
    return settings.whyFaroStepsAside();
  }

  /** A task in every slot reaches every executor. */
  private static int awaitSlots(SparkContext spark) {
    Deadline deadline = Deadline.afterMs(EXECUTORS_WAIT_MS);
    Deadline settled = deadline;
    for (int known = 0; ; LockSupport.parkNanos(100_000_000)) {
      int slots =
          spark.maxNumConcurrentTasks(spark.resourceProfileManager().defaultResourceProfile());
      if (slots != known) {
        known = slots;
        settled = Deadline.afterMs(spark.isLocal() ? 0 : SETTLED_MS);
      }
      if (slots > 0 && (settled.hasPassed() || deadline.hasPassed())) {
        return slots;
      } else if (deadline.hasPassed() || spark.isStopped()) {
        throw new IllegalStateException(
            "No executor has started. Check that the cluster has room for one, and see the executors' logs: on Spark 3.5 they need faro.jar in spark.executor.extraClassPath");
      }
    }
  }

  private record Task(String token)
      implements Function1<Iterator<Integer>, Iterator<CheckResult>>, Serializable {
    @Override
    public Iterator<CheckResult> apply(Iterator<Integer> unused) {
      return ScalaCollections.iterator(CheckTask.run(token).iterator());
    }
  }
}
