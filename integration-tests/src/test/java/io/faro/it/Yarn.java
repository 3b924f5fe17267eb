package io.faro.it;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;

/** The ResourceManager and the NodeManager of Hadoop's mini cluster, as processes on loopback. */
final class Yarn implements AutoCloseable {
  /** A Spark installation that also has the jars of both. */
  static final String SPARK = SparkHome.NEWEST + "-yarn";

  private static final String SERVER = "org.apache.hadoop.yarn.server.";

  private final Daemons daemons = new Daemons();
  private final Path folder;

  Yarn(Path folder) {
    this.folder = folder;
  }

  Path confFolder() {
    return folder.resolve("conf");
  }

  void start() throws IOException, InterruptedException {
    Configuration conf = new Configuration(false);
    for (String service :
        List.of(
            "resourcemanager",
            "resourcemanager.scheduler",
            "resourcemanager.resource-tracker",
            "resourcemanager.admin",
            "resourcemanager.webapp",
            "nodemanager",
            "nodemanager.localizer",
            "nodemanager.webapp")) {
      conf.set("yarn." + service + ".address", "127.0.0.1:" + Daemons.freePort());
    }
    conf.set(
        "yarn.resourcemanager.scheduler.class",
        SERVER + "resourcemanager.scheduler.fifo.FifoScheduler");
    conf.set("yarn.resourcemanager.am.max-attempts", "1");
    conf.set("yarn.nodemanager.local-dirs", folder.resolve("local").toString());
    conf.set("yarn.nodemanager.log-dirs", folder.resolve("logs").toString());
    conf.set("yarn.nodemanager.resource.memory-mb", "16384");
    conf.set("yarn.nodemanager.vmem-check-enabled", "false");
    conf.set("yarn.nodemanager.disk-health-checker.enable", "false");
    conf.set("yarn.nodemanager.env-whitelist", "JAVA_HOME,PATH,SPARK_LOCAL_IP");
    conf.set("hadoop.tmp.dir", folder.resolve("tmp").toString());
    try (var file =
        Files.newOutputStream(Files.createDirectories(confFolder()).resolve("yarn-site.xml"))) {
      conf.writeXml(file);
    }
    launch("resourcemanager.ResourceManager", "Transitioned to active state");
    launch("nodemanager.NodeManager", "Registered with ResourceManager");
  }

  private void launch(String daemon, String ready) throws IOException, InterruptedException {
    List<String> words =
        new ArrayList<>(List.of(Workspace.java(), "--add-opens=java.base/java.lang=ALL-UNNAMED"));
    words.addAll(List.of(Daemons.javaOptions().split(" ", 3)));
    words.addAll(
        List.of(
            "-cp",
            confFolder() + ":" + SparkHome.ofVersion(SPARK).folder() + "/jars/*",
            SERVER + daemon));
    daemons.start(daemon, words, Map.of("JAVA_HOME", System.getProperty("java.home")), ready);
  }

  @Override
  public void close() {
    daemons.close();
  }
}
