package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.TestCluster.Result;
import io.faro.transport.FaultyTransport.Fault;
import io.faro.transport.FaultyTransport.Step;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.shuffle.FetchFailedException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every block has exactly one outcome: delivered, left to TCP with a reason, or FetchFailed. */
class FallbackTest extends OwnerAndReader {
  private List<Output> outputs;

  private void start(String... settings) throws IOException {
    connect(settings);
    outputs =
        List.of(owner.write(0, 5000, 70_000), owner.write(0, 0, 3000), owner.write(0, 10, 20));
  }

  private void assertAllLeftToTcp(String reason) {
    Result result = reader.read(outputs, 1);
    assertThat(result.blocks()).isEmpty();
    assertThat(result.leftToTcp())
        .isEqualTo(3)
        .isEqualTo(result.counter(reason))
        .isEqualTo(result.counter("tcp.blocks"));
  }

  @Test
  void largeOutputsAreReadAndSmallOnesWritten() throws IOException {
    start();
    assertThat(reader.readAll(outputs, 1).counters())
        .containsEntry("read.bytes", 73_000L)
        .containsEntry("write.bytes", 20L)
        .containsEntry("remote.retries", 0L);
  }

  @ParameterizedTest
  @CsvSource({"CONNECT,FAIL", "SEND,FAIL", "SEND,LOSE", "READ,FAIL", "READ,LOSE", "READ,FLIP"})
  void oneFaultOfTheReaderCostsOnlyARetry(Step step, Fault fault) throws IOException {
    start("timeout=1s");
    reader.script.next(step, fault);
    assertThat(reader.readAll(outputs, 1).counter("remote.retries")).isPositive();
  }

  @ParameterizedTest
  @CsvSource({"WRITE,FAIL", "WRITE,LOSE", "WRITE,FLIP", "SEND,LOSE"})
  void oneFaultOfTheOwnerCostsOnlyARetry(Step step, Fault fault) throws IOException {
    start("timeout=1s");
    owner.script.next(step, fault);
    assertThat(reader.readAll(outputs, 1).counter("remote.retries")).isPositive();
  }

  @Test
  void aFlippedByteOfDataIsFetchedAgain() throws IOException {
    start();
    reader.script.next(Step.READ, Fault.NONE, Fault.FLIP);
    assertThat(reader.readAll(outputs, 1).counters())
        .containsEntry("remote.retries", 1L)
        .containsEntry("write.bytes", 3020L);
  }

  @Test
  void anOutputThatCannotBeRegisteredIsWritten() throws IOException {
    start();
    owner.script.always(Step.REGISTER, Fault.FAIL);
    assertThat(reader.readAll(outputs, 1).counters()).containsEntry("write.blocks", 3L);
  }

  @Test
  void aFailingOwnerGoesToTcpThenCoolsOffThenComesBack() throws IOException {
    start("coolOff=2s");
    reader.script.always(Step.CONNECT, Fault.FAIL);
    assertAllLeftToTcp("fallback.transferFailed");
    reader.script.always(Step.CONNECT, Fault.NONE);
    assertAllLeftToTcp("fallback.coolingOff");
    await().until(() -> reader.read(outputs, 1).blocks().size() == 3);
  }

  @Test
  void aSilentOwnerTimesOut() throws IOException {
    start("timeout=300ms");
    owner.script.always(Step.SEND, Fault.HOLD);
    assertAllLeftToTcp("fallback.timedOut");
  }

  @Test
  void anUnknownOwnerGoesToTcp() throws IOException {
    start();
    owner.leaveDirectory();
    assertAllLeftToTcp("fallback.unknownPeer");
  }

  @Test
  void onlyPeersWithoutATransportGoToTcp() throws IOException {
    start("transports=shm", "shm.dir=/proc/absent");
    Output cutOff = cluster.joinUnscripted().write(0, 10, 5000);
    Result result = reader.read(Stream.concat(outputs.stream(), Stream.of(cutOff)).toList(), 1);
    assertThat(result.blocks())
        .containsExactlyInAnyOrderElementsOf(TestCluster.blocksOf(outputs, 1));
    assertThat(result.counters()).containsEntry("tcp.noRdma", 1L).containsEntry("tcp.blocks", 1L);
  }

  @Test
  void anEncryptedNetworkKeepsNoBlockFromFaro() throws IOException {
    start("spark.network.crypto.enabled=true");
    reader.readAll(outputs, 1);
  }

  @Test
  void aBlockThatNeverMatchesItsChecksumGoesToTcpAlone() throws IOException {
    start();
    Files.write(owner.dir.resolve("0_" + outputs.get(1).mapId() + ".checksum"), new byte[16]);
    Result result = reader.read(outputs, 1);
    assertThat(result.blocks())
        .containsExactlyInAnyOrderElementsOf(
            TestCluster.blocksOf(List.of(outputs.get(0), outputs.get(2)), 1));
    assertThat(result.counters())
        .containsEntry("fallback.badChecksum", 1L)
        .containsEntry("tcp.blocks", 1L);
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "mapPeers=false"})
  void aMissingFileIsLeftToSpark(String setting) throws IOException {
    start(setting);
    Files.delete(outputs.get(1).files().data());
    Result result = reader.read(outputs, 1);
    assertThat(result.counter("fallback.badOutput")).isPositive().isEqualTo(result.leftToTcp());
    assertThat(result.blocks())
        .hasSize(3 - (int) result.leftToTcp())
        .isSubsetOf(TestCluster.blocksOf(outputs, 1));
  }

  @Test
  void requiredModeRaisesFetchFailedInstead() throws IOException {
    start("mode=required");
    reader.script.always(Step.CONNECT, Fault.FAIL);
    assertThatThrownBy(() -> reader.read(outputs, 1))
        .isInstanceOf(FetchFailedException.class)
        .hasMessageContaining("required forbids TCP");
  }

  @Test
  void aFlipInABlockThatIsBeingStreamedIsAFetchFailed() throws IOException {
    start();
    List<Output> large = List.of(owner.write(1, 9 << 20));
    reader.readAll(large, 0);
    reader.script.next(Step.READ, Fault.NONE, Fault.NONE, Fault.FLIP);
    assertThatThrownBy(() -> reader.read(large, 0))
        .isInstanceOf(FetchFailedException.class)
        .hasMessageContainingAll("wrong checksum", "NETWORK_ISSUE");
  }

  @Test
  void aBlockThatIsAlwaysDamagedOnTheWayBlamesTheNetwork() throws IOException {
    connect("spark.shuffle.compress=false");
    List<Output> whole = List.of(owner.write(0, 5000).withStoredChecksums());
    reader.script.next(Step.READ, Fault.NONE, Fault.FLIP);
    owner.script.always(Step.WRITE, Fault.FLIP);
    assertThatThrownBy(() -> reader.read(whole, 0))
        .isInstanceOf(FetchFailedException.class)
        .hasMessageContaining("NETWORK_ISSUE");
  }
}
