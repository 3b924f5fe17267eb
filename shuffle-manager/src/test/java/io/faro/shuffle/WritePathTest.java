package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import io.faro.transport.FaultyTransport.Fault;
import io.faro.transport.FaultyTransport.Step;
import io.faro.transport.TearingTransport;
import io.faro.transport.TransportKind;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a reader waits for, and what it does not, with an executor's real threads. */
@Timeout(60)
class WritePathTest {
  @TempDir Path folder;

  private TestCluster cluster(String... settings) {
    return new TestCluster(
        folder, TestCluster.opener(TransportKind.SHM), Scheduling.REAL, settings);
  }

  @Test
  void noReaderWaitsForARegistration() throws IOException {
    try (TestCluster cluster = cluster("timeout=1h")) {
      Member owner = cluster.join();
      Member reader = cluster.join();
      List<Output> outputs = owner.writeMany(0, 3, 50_000);
      owner.script.next(Step.REGISTER, Fault.HOLD);
      assertThat(reader.readAll(outputs, 0).counter("write.blocks")).isEqualTo(3);
      await().until(() -> owner.script.injected() == 1);
      assertThat(cluster.join().readAll(outputs, 0).counter("write.blocks")).isEqualTo(3);
      owner.script.resume();
      await().until(() -> reader.readAll(outputs, 0).counter("read.blocks") == 3);
    }
  }

  @ParameterizedTest
  @CsvSource({"false,true", "true,false"})
  void anOutputIsRegisteredWhenItIsWrittenOnlyForRemoteReaders(boolean mapPeers, boolean registered)
      throws IOException {
    try (TestCluster cluster = new TestCluster(folder, "mapPeers=" + mapPeers)) {
      Member owner = cluster.join();
      owner.resources.onOutputWritten(0, owner.write(0, 50_000).mapId());
      assertThat(owner.resources.holdings().openOutputs()).isEqualTo(registered ? 1 : 0);
      assertThat(owner.resources.holdings().regions() >= 2).isEqualTo(registered);
    }
  }

  @Test
  void aShuffleThatWaitsForItsReadersIsNotPushedOutByTheNext() throws IOException {
    try (TestCluster cluster = new TestCluster(folder, "pinned.max=2m")) {
      Member owner = cluster.join();
      Output first = owner.write(0, 700_000);
      owner.resources.onOutputWritten(0, first.mapId());
      owner.resources.onOutputWritten(1, owner.write(1, 700_000).mapId());
      owner.script.always(Step.REGISTER, Fault.FAIL);
      assertThat(cluster.join().readAll(List.of(first), 0).counter("read.blocks")).isOne();
    }
  }

  @Test
  void allOwnersWriteToTheSameFewBuffers() throws IOException {
    try (TestCluster cluster = cluster("buffers.max=256k", "read.minOutputSize=1g")) {
      Member reader = cluster.join();
      List<Output> outputs = new ArrayList<>();
      for (int owner = 0; owner < 40; owner++) {
        outputs.add(cluster.join().write(0, 20_000));
      }
      assertThat(reader.readAll(outputs, 0).counter("write.blocks")).isEqualTo(40);
      assertThat(reader.script.attempts(Step.ALLOCATE))
          .isLessThanOrEqualTo(reader.runtime.split().readerBuffers());
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {50_000, 4 << 20})
  void aSilentOwnerDoesNotKeepATaskFromTheOthersBlocks(int itsBlockBytes) throws IOException {
    try (TestCluster cluster = cluster("timeout=1h", "read.minOutputSize=1g")) {
      Member silent = cluster.join();
      List<Output> outputs = new ArrayList<>(silent.writeMany(0, 3, itsBlockBytes));
      silent.script.next(Step.WRITE, Fault.NONE, Fault.HOLD);
      for (int owner = 0; owner < 4; owner++) {
        outputs.addAll(cluster.join().writeMany(0, 10, 300_000));
      }
      try (TestTask task = new TestTask(cluster.join(), outputs, 0)) {
        for (int block = 0; block < 40; block++) {
          assertThat(task.step()).isTrue();
        }
        await().until(() -> silent.script.injected() == 1);
        silent.script.resume();
        task.finish().holdsAll(outputs, 0);
      }
    }
  }

  /** Opening a named pipe waits for a writer, as a read from a stuck disk waits. */
  @Test
  void aStuckDiskHoldsUpNoReaderOfAnother() throws Exception {
    try (TestCluster cluster = cluster("timeout=1h", "read.minOutputSize=1g")) {
      Member owner = cluster.join();
      Output stuck = owner.write(0, 50_000).withStoredChecksums();
      Output sound = owner.write(0, 50_000);
      Member reader = cluster.join();
      reader.readAll(List.of(stuck), 0);
      Files.delete(stuck.files().data());
      assertThat(new ProcessBuilder("mkfifo", stuck.files().data().toString()).start().waitFor())
          .isZero();
      ExecutorService tasks = Executors.newCachedThreadPool();
      int sent = owner.script.attempts(Step.WRITE);
      int readers = 2 * owner.runtime.split().packBuffers();
      for (int i = 0; i < readers; i++) {
        Member waiting = cluster.join();
        tasks.execute(() -> waiting.read(List.of(stuck), 0));
      }
      // Each has its index, which lies on the other disk, and asks for the data.
      await().until(() -> owner.script.attempts(Step.WRITE) == sent + readers);
      owner.dataDisks.put(sound.mapId(), 2);
      for (int i = 0; i < 20; i++) {
        assertThat(reader.readAll(List.of(sound), 0).counter("write.blocks")).isOne();
      }
      try (RandomAccessFile writer = new RandomAccessFile(stuck.files().data().toFile(), "rw")) {
        Files.delete(stuck.files().data());
        tasks.shutdown();
        assertThat(tasks.awaitTermination(30, TimeUnit.SECONDS)).isTrue();
      }
    }
  }

  @Test
  void writesThatLandTornChangeNoByte() throws IOException {
    AtomicLong pieces = new AtomicLong();
    TestCluster.Opener tearing =
        (budget, receiver) ->
            new TearingTransport(
                pieces, receiver, inner -> TransportKind.SHM.open("test", budget, inner));
    try (TestCluster cluster =
        new TestCluster(folder, tearing, Scheduling.REAL, "read.minOutputSize=1g")) {
      List<Output> outputs = cluster.join().writeMany(0, 20, 300_000, 700_000);
      assertThat(cluster.join().readAll(outputs, 1).counters())
          .containsEntry("write.blocks", 20L)
          .containsEntry("remote.retries", 0L);
      assertThat(pieces).hasValueGreaterThan(200);
    }
  }
}
