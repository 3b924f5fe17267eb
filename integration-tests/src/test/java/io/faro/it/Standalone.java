package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.bench.cluster.SparkHome;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** A Master and two Workers of two cores, each on a loopback address of its own. */
final class Standalone implements AutoCloseable {
  private static final Duration START_LIMIT = Duration.ofMinutes(2);

  private final SparkHome home;
  private final Path folder;
  private final int port;
  private final List<Process> daemons = new ArrayList<>();

  Standalone(SparkHome home, Path folder) throws IOException {
    this.home = home;
    this.folder = folder;
    port = freePort();
  }

  String url() {
    return "spark://127.0.0.1:" + port;
  }

  void start() throws IOException, InterruptedException {
    launch(
        "master.Master",
        "127.0.0.1",
        "elected leader",
        "",
        "--host",
        "127.0.0.1",
        "--webui-port",
        "0",
        "--port",
        Integer.toString(port));
    for (String host : List.of("127.0.0.2", "127.0.0.3")) {
      String work = folder.resolve(host).toString();
      launch(
          "worker.Worker",
          host,
          "Successfully registered",
          "",
          "--host",
          host,
          "--webui-port",
          "0",
          "-c",
          "2",
          "-m",
          "2g",
          "-d",
          work,
          url());
    }
  }

  /** Starts the external shuffle service, one for both Workers, and returns its port. */
  int startShuffleService() throws IOException, InterruptedException {
    int servicePort = freePort();
    launch(
        "ExternalShuffleService",
        "127.0.0.1",
        "Starting shuffle service",
        "-Dspark.shuffle.service.db.enabled=false -Dspark.shuffle.service.port=" + servicePort);
    return servicePort;
  }

  private static int freePort() throws IOException {
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return free.getLocalPort();
    }
  }

  /** Returns when the daemon has logged {@code ready}. */
  private void launch(String daemon, String host, String ready, String options, String... arguments)
      throws IOException, InterruptedException {
    Path logging =
        Files.writeString(
            folder.resolve("log4j2.properties"),
            """
            rootLogger = info, console
            appender.console.type = Console
            appender.console.name = console
            """);
    List<String> words =
        new ArrayList<>(
            List.of(
                home.folder().resolve("bin/spark-class").toString(),
                "org.apache.spark.deploy." + daemon));
    words.addAll(List.of(arguments));
    Path log = Files.createDirectories(Command.LOGS).resolve(daemon + "-" + host + ".log");
    ProcessBuilder builder =
        new ProcessBuilder(words).redirectErrorStream(true).redirectOutput(log.toFile());
    builder.environment().put("SPARK_LOCAL_IP", host);
    builder
        .environment()
        .put(
            "SPARK_DAEMON_JAVA_OPTS",
            Submit.QUICK_JVM
                + " "
                + options
                + " -Dspark.master.rest.enabled=false -Dlog4j2.configurationFile="
                + logging);
    Process process = builder.start();
    daemons.add(process);
    Instant limit = Instant.now().plus(START_LIMIT);
    while (!Files.readString(log, StandardCharsets.ISO_8859_1).contains(ready)) {
      assertThat(process.isAlive() && Instant.now().isBefore(limit))
          .as("Whether %s is still starting; see %s", daemon, log)
          .isTrue();
      Thread.sleep(100);
    }
  }

  @Override
  public void close() {
    for (Process daemon : daemons) {
      daemon.descendants().forEach(ProcessHandle::destroy);
      daemon.destroy();
    }
    daemons.forEach(daemon -> daemon.onExit().join());
  }
}
