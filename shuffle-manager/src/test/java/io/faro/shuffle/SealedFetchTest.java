package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.TestCluster.Result;
import io.faro.transport.FaultyTransport;
import io.faro.transport.FaultyTransport.Fault;
import io.faro.transport.FaultyTransport.Step;
import io.faro.transport.TransportKind;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SealedFetchTest extends OwnerAndReader {
  private void connectSealed(String... settings) throws IOException {
    cluster = new TestCluster(folder, TransportKind.SEALED_SHM, settings);
    owner = cluster.join();
    reader = cluster.join();
  }

  @ParameterizedTest
  @CsvSource({"64m, 1k, read", "64m, 1g, write", "4m, 1k, read", "512k, 1k, write"})
  void blocksOfAnySizeArriveSealed(String pinned, String leastRegistered, String path)
      throws IOException {
    connectSealed("pinned.max=" + pinned, "read.minOutputSize=" + leastRegistered);
    SplittableRandom random = new SplittableRandom(1);
    List<Output> outputs = new ArrayList<>();
    for (int map = 0; map < 120; map++) {
      outputs.add(
          owner.write(
              0,
              random.ints(4, 0, map % 30 == 0 ? 700_000 : 1 << random.nextInt(9, 16)).toArray()));
    }
    for (int partition = 0; partition < 4; partition++) {
      Result result = reader.readAll(outputs, partition);
      assertThat(result.counter(path + ".bytes")).isPositive();
      assertThat(result.counter("sealed.bytes"))
          .isEqualTo(result.counter("read.bytes") + result.counter("write.bytes"));
      assertThat(result.counter("remote.retries")).isZero();
    }
  }

  /** The changed byte belongs to a seal, which no checksum covers. */
  @ParameterizedTest
  @CsvSource({"READ, 0", "READ, 1", "WRITE, 0", "WRITE, 1"})
  void aChangedByteIsRefusedAndFetchedAgain(Step step, int transfersBefore) throws IOException {
    connectSealed("read.minOutputSize=" + (step == Step.READ ? "1k" : "1g"));
    List<Output> outputs = owner.writeMany(0, 3, 5000, 5000);
    FaultyTransport.Script script = (step == Step.READ ? reader : owner).script;
    script.next(
        step,
        transfersBefore == 0 ? Fault.FLIP : Fault.NONE,
        transfersBefore == 0 ? Fault.NONE : Fault.FLIP);
    assertThat(reader.readAll(outputs, 1).counter("remote.retries")).isEqualTo(1);
    assertThat(script.injected()).isEqualTo(1);
  }

  @Test
  void aRegisteredOutputHoldsNoByteInClear() throws IOException {
    connectSealed();
    Output output = owner.write(0, 100_000);
    assertThat(reader.readAll(List.of(output), 0).counter("read.blocks")).isEqualTo(1);
    String clear =
        new String(output.blocks().get(0).array(), 50_000, 32, StandardCharsets.ISO_8859_1);
    for (TestCluster.Member member : List.of(owner, reader)) {
      try (Stream<Path> segments =
          Files.list(Path.of(member.info().address().byTransport().get("shm")))) {
        List<Path> large = segments.filter(file -> file.toFile().length() >= 100_000).toList();
        assertThat(large).isNotEmpty();
        for (Path segment : large) {
          assertThat(Files.readString(segment, StandardCharsets.ISO_8859_1).contains(clear))
              .isFalse();
        }
      }
    }
  }
}
