package io.faro.it;

import io.faro.harness.SparkHome;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** A Master and two Workers of two cores, each on a loopback address of its own. */
final class Standalone implements AutoCloseable {
  private final SparkHome home;
  private final Path folder;
  private final int port;
  private final Daemons daemons = new Daemons();

  Standalone(SparkHome home, Path folder) throws IOException {
    this.home = home;
    this.folder = folder;
    port = Daemons.freePort();
  }

  String url() {
    return "spark://127.0.0.1:" + port;
  }

  void start() throws IOException, InterruptedException {
    daemons.startSparks(
        home,
        "master.Master",
        "127.0.0.1",
        "elected leader",
        "-Dspark.master.rest.enabled=false",
        "--host",
        "127.0.0.1",
        "--webui-port",
        "0",
        "--port",
        Integer.toString(port));
    for (String host : List.of("127.0.0.2", "127.0.0.3")) {
      String work = folder.resolve(host).toString();
      daemons.startSparks(
          home,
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
    int servicePort = Daemons.freePort();
    daemons.startSparks(
        home,
        "ExternalShuffleService",
        "127.0.0.1",
        "Starting shuffle service",
        "-Dspark.shuffle.service.db.enabled=false -Dspark.shuffle.service.port=" + servicePort);
    return servicePort;
  }

  @Override
  public void close() {
    daemons.close();
  }
}
