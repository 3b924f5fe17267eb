package io.faro.it;

import static org.awaitility.Awaitility.await;

import io.faro.harness.SparkHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jsoup.Jsoup;

/** Spark's History Server on loopback, with a disk store. */
final class HistoryServer {
  private HistoryServer() {}

  static String get(String url) throws IOException {
    return Jsoup.connect(url).ignoreContentType(true).timeout(120_000).execute().body();
  }

  /** Serves the one log in {@code events}, and returns the URL of its application. */
  static String start(Daemons daemons, String version, Path events, String classPath)
      throws Exception {
    int port = Daemons.freePort();
    String options =
        "%s -Dspark.history.ui.port=%d -Dspark.history.fs.logDirectory=%s -Dspark.history.store.path=%s"
            .formatted(
                Daemons.javaOptions(),
                port,
                events,
                Files.createDirectory(events.resolveSibling("store-" + port)));
    daemons.start(
        "history-" + version + (classPath.isEmpty() ? "-stock" : ""),
        List.of(
            SparkHome.ofVersion(version).folder().resolve("bin/spark-class").toString(),
            "org.apache.spark.deploy.history.HistoryServer"),
        Map.of("SPARK_DAEMON_JAVA_OPTS", options, "SPARK_DAEMON_CLASSPATH", classPath),
        "Bound HistoryServer");
    String server = "http://127.0.0.1:" + port;
    String list =
        await()
            .atMost(Duration.ofMinutes(2))
            .until(
                () -> get(server + "/api/v1/applications"), text -> text.contains("\"attempts\""));
    return server + "/history/" + list.replaceAll("(?s).*?((app|local)-[\\d-]+).*", "$1");
  }
}
