package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.faro.shuffle.TestCluster.Member;
import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.TestCluster.Result;
import io.faro.transport.FaultyTransport.Fault;
import io.faro.transport.FaultyTransport.Step;
import io.faro.transport.Mappings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.spark.TaskKilledException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Owners that are paused, late or garbled, and tasks that end before their transfers. */
class UnrulyPeerTest extends OwnerAndReader {
  @Test
  void registeredOutputsStayReadableLongAfterTheOwnerFallsSilent() throws Exception {
    connect("timeout=1s");
    List<Output> outputs = owner.writeMany(0, 3, 5000, 70_000);
    reader.readAll(outputs, 0);
    owner.script.always(Step.SEND, Fault.HOLD);
    for (int round = 0; round < 3; round++) {
      Thread.sleep(2100); // Longer than a lease, and than the deadline.
      Result result = reader.readAll(outputs, 1);
      assertThat(result.counters())
          .containsEntry("read.blocks", 3L)
          .containsEntry("remote.retries", 0L);
      if (round == 0) {
        assertThat(Duration.ofNanos(result.counter("remote.waitNanos")))
            .as(
                "The lease has lapsed, and its renewal is given up within a step's default deadline")
            .isBetween(Duration.ofMillis(500), Duration.ofSeconds(10));
      }
    }
    assertThat(owner.script.injected()).as("unanswered renewals").isEqualTo(1);
    owner.script.always(Step.SEND, Fault.NONE);
    owner.script.resume();
    reader.readAll(outputs, 1);
  }

  @Test
  void aWriteThatComesAfterItsDeadlineTouchesNoBufferInUse() throws Exception {
    connect("timeout=500ms", "buffers.max=256k");
    List<Output> small = owner.writeMany(0, 1, 600);
    reader.readAll(small, 0);
    // A paused owner keeps its mappings of the buffers, whatever happens to the connection.
    Map<Path, ByteBuffer> ownersViews = new HashMap<>();
    await().until(() -> segmentsOf(reader).size() >= 8);
    for (Path buffer : segmentsOf(reader)) {
      ownersViews.put(buffer, Mappings.map(buffer, 0, Mappings.mappableSize(buffer), true));
    }
    owner.script.next(Step.WRITE, Fault.NONE, Fault.HOLD);
    assertThat(reader.readAll(small, 0).counter("remote.retries")).isEqualTo(1);

    List<Path> withdrawn = ownersViews.keySet().stream().filter(Files::notExists).toList();
    assertThat(withdrawn).hasSize(1);
    byte[] late = "late".getBytes(StandardCharsets.UTF_8);
    owner.script.resume();
    ownersViews.get(withdrawn.get(0)).put(0, late);
    for (Path inUse : segmentsOf(reader)) {
      assertThat(Arrays.copyOf(Files.readAllBytes(inUse), late.length)).isNotEqualTo(late);
    }
    assertThat(reader.readAll(small, 0).counter("remote.retries")).isZero();
    ownersViews.values().forEach(Mappings::free);
  }

  private static List<Path> segmentsOf(Member member) throws IOException {
    try (Stream<Path> files =
        Files.list(Path.of(member.info().address().byTransport().get("shm")))) {
      return files
          .filter(file -> file.getFileName().toString().matches("[0-9a-f]+"))
          .sorted()
          .toList();
    }
  }

  /** Each output has a segment for its index and then one for its data. */
  @ParameterizedTest
  @ValueSource(strings = {"index", "data", "index and data"})
  void aKeyThatNowBelongsToAnotherOutputIsDetected(String moved) throws IOException {
    connect();
    List<Output> wanted = owner.writeMany(0, 1, 5000, 7000);
    List<Output> other = owner.writeMany(1, 1, 5000, 7000);
    Member earlier = cluster.join();
    earlier.readAll(wanted, 1);
    earlier.readAll(other, 1);
    List<Path> segments = segmentsOf(owner);
    for (int i = 0; i < 2; i++) {
      if (moved.contains(i == 0 ? "index" : "data")) {
        Files.move(segments.get(2 + i), segments.get(i), StandardCopyOption.REPLACE_EXISTING);
      }
    }
    assertThat(reader.readAll(wanted, 1).counters())
        .containsEntry("write.blocks", moved.contains("data") ? 1L : 0L)
        .extractingByKey("remote.retries")
        .isNotEqualTo(0L);
  }

  @Test
  void aKilledTaskStopsWaitingAndItsLateReadHarmsNoOther() throws IOException {
    connect("timeout=1h", "buffers.max=256k");
    List<Output> first = owner.writeMany(0, 1, 5000);
    List<Output> second = owner.writeMany(1, 40, 5000);
    reader.script.next(Step.READ, Fault.NONE, Fault.HOLD);
    try (TestTask killed = new TestTask(reader, first, 0)) {
      CompletableFuture<Result> waiting = CompletableFuture.supplyAsync(killed::finish);
      await().until(() -> reader.script.injected() == 1);
      killed.killed = true;
      assertThatThrownBy(waiting::join).hasCauseInstanceOf(TaskKilledException.class);
    }
    assertThat(reader.resources.holdings().borrowedBuffers()).isEqualTo(1);
    try (TestTask next = new TestTask(reader, second, 0)) {
      assertThat(next.step()).isTrue();
      reader.script.resume();
      assertThat(next.finish().holdsAll(second, 0).counter("remote.retries")).isZero();
    }
  }

  @Test
  void noGarbledMessageGivesWrongBytes() throws IOException {
    connect("timeout=200ms", "coolOff=0", "pinned.max=4m");
    SplittableRandom random = new SplittableRandom(6);
    int delivered = 0;
    for (int round = 0; round < 200; round++) {
      List<Output> outputs = List.of(owner.write(round, 900, 4000), owner.write(round, 30, 40));
      Fault[] faults = new Fault[random.nextInt(1, 4)];
      Arrays.fill(faults, Fault.NONE);
      faults[faults.length - 1] = Fault.FLIP;
      (random.nextBoolean() ? owner : reader).script.next(Step.SEND, faults);
      Result result = reader.read(outputs, 1);
      assertThat(result.blocks())
          .hasSize(2 - (int) result.leftToTcp())
          .isSubsetOf(TestCluster.blocksOf(outputs, 1));
      delivered += result.blocks().size();
    }
    assertThat(owner.script.injected() + reader.script.injected()).isGreaterThan(190);
    assertThat(delivered).isGreaterThan(350);
  }
}
