package io.faro.it;

import static java.util.Objects.requireNonNull;

import io.faro.spark.driver.DriverClient;
import io.faro.transport.Budget;
import io.faro.transport.Deadline;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.shm.ShmTransport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;

/** Others knock at a live executor's transport, each with a part of what it takes. */
final class StrangerScenario {
  static final String TAG = "@token ";

  /** The token of an earlier application that had the same Spark secret. */
  static final String OTHER_TOKEN_KEY = "spark.test.otherToken";

  private StrangerScenario() {}

  static String play(Scenario scenario) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scenario.finishedShuffle();
    DriverClient directory = new DriverClient(SparkEnv.get());
    String owner =
        requireNonNull(
            directory
                .lookUp(List.of(scenario.finishedMaps().get(0).executorId()))
                .get(0)
                .address()
                .byTransport()
                .get(ShmTransport.NAME));
    String sparkSecret = scenario.context.getConf().get("spark.authenticate.secret");
    String otherToken = scenario.context.getConf().get(OTHER_TOKEN_KEY, "none");
    System.out.println(TAG + directory.token());
    for (String guess : List.of(directory.token(), sparkSecret, otherToken + sparkSecret)) {
      Scenario.require(!connects(new Secret(guess), owner), "a stranger is refused");
    }
    Scenario.require(
        connects(new Secret(directory.token() + sparkSecret), owner), "a member is let in");
    return scenario.answerFromTheSameOutputs(shuffled);
  }

  private static boolean connects(Secret secret, String address) throws IOException {
    try (Transport transport =
        ShmTransport.open(
            Path.of("/dev/shm"), secret, new Budget(1 << 20, 16, 2), (connection, message) -> {})) {
      return transport
          .connect(address, Deadline.afterMs(60_000))
          .handle((connection, failure) -> failure == null)
          .join();
    }
  }
}
