package io.faro.soak.shuffle;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.soak.shuffle.job.BlockRoute;
import io.faro.soak.shuffle.job.Environment;
import io.faro.spark.conf.FaroClasses;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * How one side's application is started.
 *
 * @param faroJar null for stock Spark
 */
record Launch(SparkHome home, @Nullable Path faroJar, Environment environment, Limits limits) {
  /** {@code folder} takes all its files, and its name ends the application's id. */
  List<String> command(Path folder, Path shm) throws IOException {
    Map<String, String> settings = new TreeMap<>();
    addProcesses(settings, folder);
    addEnvironment(settings);
    if (faroJar == null) {
      settings.put("spark.shuffle.readHostLocalDisk", "" + environment.route().isMapped());
    } else {
      settings.putAll(home.faroOnClassPath(faroJar));
      addFaro(settings, shm);
    }
    List<String> words =
        new ArrayList<>(
            List.of(
                "sh",
                "-c",
                // YARN bounds glibc's arenas in the same way.
                "ulimit -n \"$0\" && MALLOC_ARENA_MAX=4 SPARK_LOCAL_DIRS=$1 && shift"
                    + " && export MALLOC_ARENA_MAX SPARK_LOCAL_DIRS && exec \"$@\"",
                Integer.toString(limits.descriptors()),
                folder.toString()));
    words.addAll(home.submit(settings, Workspace.soakJar(), JobDriver.class.getName()));
    return words;
  }

  private void addProcesses(Map<String, String> settings, Path folder) {
    // Applications are too short-lived to repay the second compiler, whose work disturbs the times.
    String anyJvm =
        "-XX:TieredStopAtLevel=1 -XX:+ExitOnOutOfMemoryError -XX:-UsePerfData -Djava.io.tmpdir="
            + folder;
    // With the whole heap resident, all that RSS gains is overhead.
    String executorJvm = anyJvm + " -XX:+UseG1GC -XX:+AlwaysPreTouch -Xms" + limits.heapMb() + "m";
    if (environment.route() == BlockRoute.LOCAL) {
      settings.put("spark.master", "local[" + environment.threads() + "]");
      settings.put("spark.driver.host", "127.0.0.1");
      settings.put("spark.ui.enabled", "false");
      settings.put("spark.driver.memory", limits.heapMb() + "m");
      settings.put("spark.driver.extraJavaOptions", executorJvm);
    } else {
      settings.putAll(
          SparkHome.localCluster(
              environment.route().executors(), environment.threads(), limits.heapMb()));
      settings.put("spark.driver.extraJavaOptions", anyJvm + " -XX:+UseSerialGC");
      settings.put("spark.executor.memory", limits.heapMb() + "m");
      settings.put("spark.executor.extraJavaOptions", executorJvm);
      settings.put("spark.deploy.appIdPattern", "app-%s-%04d-" + folder.getFileName());
      // So that blocks cross between executors, and no task waits for a better place.
      settings.put("spark.shuffle.reduceLocality.enabled", "false");
      settings.put("spark.locality.wait", "0");
    }
    settings.put("spark.task.maxFailures", "1");
    settings.put("spark.stage.maxConsecutiveAttempts", "1");
    settings.put("spark.unsafe.exceptionOnMemoryLeak", "true");
    // In local mode, the history of earlier jobs would take heap from later ones.
    settings.put("spark.ui.retainedJobs", "10");
    settings.put("spark.ui.retainedStages", "10");
  }

  private void addEnvironment(Map<String, String> settings) {
    if (environment.kryo()) {
      settings.put("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
    }
    if (environment.codec().equals(Environment.NO_CODEC)) {
      settings.put("spark.shuffle.compress", "false");
      settings.put("spark.shuffle.spill.compress", "false");
    } else {
      settings.put("spark.io.compression.codec", environment.codec());
    }
    settings.put("spark.io.encryption.enabled", "" + environment.encrypted());
    settings.put("spark.memory.offHeap.enabled", "" + (limits.offHeapMb() > 0));
    settings.put("spark.memory.offHeap.size", limits.offHeapMb() + "m");
    settings.put("spark.sql.autoBroadcastJoinThreshold", "-1");
  }

  private void addFaro(Map<String, String> settings, Path shm) {
    settings.put("spark.shuffle.manager", FaroClasses.MANAGER);
    settings.put("spark.faro.mapPeers", "" + environment.route().isMapped());
    settings.put("spark.faro.shm.dir", shm.toString());
    if (environment.route() == BlockRoute.TCP_FALLBACK) {
      settings.put("spark.faro.transports", "shm");
      settings.put("spark.faro.shm.dir", "/proc/absent");
      settings.put("spark.shuffle.readHostLocalDisk", "false");
    }
  }
}
