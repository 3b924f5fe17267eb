package io.faro.it;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.peers.DirectoryClient;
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
final class StrangerScene {
  static final String TAG = "@token ";

  /** The token of an earlier application that had the same Spark secret. */
  static final String OTHER_TOKEN_KEY = "spark.test.otherToken";

  private StrangerScene() {}

  static String play(Scene scene) throws Exception {
    JavaPairRDD<Long, Long> shuffled = scene.finishedShuffle();
    DirectoryClient directory = new DirectoryClient(SparkEnv.get());
    String owner =
        requireNonNull(
            directory
                .lookUp(List.of(scene.finishedMaps().get(0).executorId()))
                .get(0)
                .addresses()
                .get(ShmTransport.NAME));
    String sparkSecret = scene.context.getConf().get("spark.authenticate.secret");
    String otherToken = scene.context.getConf().get(OTHER_TOKEN_KEY, "none");
    System.out.println(TAG + directory.token());
    for (String guess : List.of(directory.token(), sparkSecret, otherToken + sparkSecret)) {
      Scene.require(!connects(new Secret(guess), owner), "a stranger is refused");
    }
    Scene.require(
        connects(new Secret(directory.token() + sparkSecret), owner), "a member is let in");
    return scene.answerFromTheSameOutputs(shuffled);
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
