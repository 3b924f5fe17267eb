package io.faro.shuffle;

import static org.awaitility.Awaitility.await;

import io.faro.shuffle.TestCluster.Member;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The base of tests with one owner and one reader. Every buffer must come back. */
@Timeout(60)
abstract class OwnerAndReader {
  @TempDir Path folder;
  TestCluster cluster;
  Member owner;
  Member reader;

  void connect(String... settings) throws IOException {
    cluster = new TestCluster(folder, settings);
    owner = cluster.join();
    reader = cluster.join();
  }

  @AfterEach
  void everyBufferComesBack() {
    try {
      await().until(() -> reader.resources.holdings().borrowedBuffers() == 0);
    } finally {
      cluster.close();
    }
  }
}
