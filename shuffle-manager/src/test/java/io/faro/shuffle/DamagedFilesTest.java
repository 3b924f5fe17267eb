package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.faro.shuffle.TestCluster.Output;
import io.faro.shuffle.TestCluster.Result;
import io.faro.shuffle.metrics.HeldResources;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.shuffle.FetchFailedException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Files that change under Faro give the right bytes or a FetchFailed, and never go to TCP damaged.
 */
class DamagedFilesTest extends OwnerAndReader {
  private static final String UNCOMPRESSED = "spark.shuffle.compress=false";

  private static void cut(Path file, long length) throws IOException {
    try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
      open.setLength(length);
    }
  }

  private void assertFetchFails(Output output, int partition, String why) {
    assertThatThrownBy(() -> reader.read(List.of(output), partition))
        .isInstanceOf(FetchFailedException.class)
        .hasMessageContaining(why);
  }

  /** The second cut is in the block's last page, where a mapping gives zeros and no fault. */
  @ParameterizedTest
  @CsvSource({
    "mapPeers=true,read.minOutputSize=1k,8192", "mapPeers=true,read.minOutputSize=1k,69990",
    "mapPeers=false,read.minOutputSize=1k,8192", "mapPeers=false,read.minOutputSize=1k,69990",
    "mapPeers=false,read.minOutputSize=1g,8192", "mapPeers=false,read.minOutputSize=1g,69990"
  })
  void dataThatIsCutUnderALiveMapping(String mapping, String size, int length) throws IOException {
    connect(mapping, size, UNCOMPRESSED);
    Output output = owner.write(0, 5000, 65_000);
    reader.readAll(List.of(output), 1);
    cut(output.files().data(), length);
    assertFetchFails(output, 1, "shrank");
    reader.readAll(List.of(owner.write(0, 5000, 65_000)), 1);
  }

  @Test
  void dataThatIsCutInTheMiddleOfARead() throws IOException {
    connect("mapPeers=true");
    Output output = owner.write(0, 100_000);
    try (TestTask task = new TestTask(reader, List.of(output), 0)) {
      byte[] half = new byte[50_000];
      assertThat(task.blocks.next()).isTrue();
      assertThat(task.blocks.read(half, 0, half.length)).isEqualTo(half.length);
      cut(output.files().data(), 0);
      assertThatThrownBy(() -> task.blocks.read(half, 0, half.length))
          .isInstanceOf(FetchFailedException.class);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "read.minOutputSize=1g"})
  void anIndexThatIsCutUnderALiveMapping(String setting) throws IOException {
    connect(setting);
    Output output = owner.write(0, IntStream.generate(() -> 10).limit(2000).toArray());
    reader.readAll(List.of(output), 1500);
    cut(output.files().index(), 4096);
    assertFetchFails(output, 1500, "no valid entry");
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "mapPeers=false"})
  void dataThatWasCutBeforeItWasOpened(String setting) throws IOException {
    connect(setting);
    Output output = owner.write(0, 5000, 65_000);
    cut(output.files().data(), 5000);
    assertFetchFails(output, 1, "its index does not match");
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "mapPeers=false", "read.minOutputSize=1g"})
  void filesThatAreDeletedBetweenTwoBlocksAreLeftToSpark(String setting) throws IOException {
    connect(setting, UNCOMPRESSED);
    Output output = owner.write(0, 5000, 65_000).withStoredChecksums();
    reader.readAll(List.of(output), 0);
    for (Path file :
        List.of(output.files().data(), output.files().index(), output.files().checksums().get())) {
      Files.delete(file);
    }
    Result result = reader.read(List.of(output), 1);
    assertThat(result.blocks()).isEmpty();
    assertThat(result.counter("fallback.badOutput")).isEqualTo(1).isEqualTo(result.leftToTcp());
  }

  @Test
  void aFileThatIsDeletedInTheMiddleOfABlockStaysReadable() throws IOException {
    connect("mapPeers=true");
    Output output = owner.write(0, 100_000);
    try (TestTask task = new TestTask(reader, List.of(output), 0)) {
      byte[] block = new byte[100_000];
      assertThat(task.blocks.next()).isTrue();
      assertThat(task.blocks.read(block, 0, 50_000)).isEqualTo(50_000);
      Files.delete(output.files().data());
      assertThat(task.blocks.read(block, 50_000, 50_000)).isEqualTo(50_000);
      assertThat(ByteBuffer.wrap(block)).isEqualTo(output.blocks().get(0));
    }
  }

  /** The second cut is in the window's last page, where a mapping gives zeros and no fault. */
  @ParameterizedTest
  @ValueSource(ints = {0, 8990})
  void dataThatIsCutUnderAMappedWindow(int length) throws IOException {
    connect("mapPeers=true", UNCOMPRESSED);
    Output output = owner.write(0, 1000, 1000, 1000, 3000, 3000);
    for (int partition = 0; partition < 4; partition++) {
      reader.readAll(List.of(output), partition);
    }
    assertThat(Files.readString(Path.of("/proc/self/maps")))
        .contains(output.files().data().toString());
    cut(output.files().data(), length);
    assertFetchFails(output, 4, "shrank");
  }

  /** With LZ4 the block would start with whole frames of other partitions, and decode. */
  @ParameterizedTest
  @CsvSource({
    "mapPeers=true,1,1,true",
    "mapPeers=true,1,2,true",
    "mapPeers=true,2,2,true",
    "mapPeers=true,2,2,false",
    "read.minOutputSize=1g,1,2,true",
    "read.minOutputSize=1k,2,2,false"
  })
  void indexEntriesThatAreZeroedAreNoticed(String setting, int first, int last, boolean checksums)
      throws IOException {
    connect(setting);
    Output output = owner.write(0, 500, 600, 700, 800);
    if (checksums) {
      output.withStoredChecksums();
    }
    byte[] index = Files.readAllBytes(output.files().index());
    Arrays.fill(index, 8 * first, 8 * last + 8, (byte) 0);
    Files.write(output.files().index(), index);
    assertFetchFails(output, last, "corrupted due to DISK_ISSUE");
  }

  @Test
  void aBlockAfterEmptyPartitionsStartsAtZero() throws IOException {
    connect("mapPeers=true");
    reader.readAll(List.of(owner.write(0, 0, 0, 700, 800).withStoredChecksums()), 2);
  }

  @ParameterizedTest
  @CsvSource({
    "mapPeers=true,true,DISK_ISSUE", "mapPeers=true,false,CHECKSUM_VERIFY_PASS",
    "mapPeers=false,true,DISK_ISSUE", "mapPeers=false,false,CHECKSUM_VERIFY_PASS"
  })
  void aBlockThatItsCodecRejectsIsDiagnosed(String setting, boolean damaged, String verdict)
      throws IOException {
    connect(setting);
    Output output = owner.write(0, 9 << 20).withStoredChecksums();
    if (damaged) {
      byte[] data = Files.readAllBytes(output.files().data());
      data[100] ^= 1;
      Files.write(output.files().data(), data);
    }
    try (TestTask task = new TestTask(reader, List.of(output), 0)) {
      assertThat(task.blocks.next()).isTrue();
      assertThatThrownBy(() -> task.blocks.fail(new IOException("A wrong frame")))
          .isInstanceOf(FetchFailedException.class)
          .hasMessageContaining(verdict);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "mapPeers=false"})
  void aBlockThatIsServedEmptyIsNoEndOfStream(String setting) throws IOException {
    connect(setting);
    Output output = owner.write(0, 5000, 3000);
    Files.write(
        output.files().index(), ByteBuffer.allocate(24).putLong(8, 8000).putLong(16, 8000).array());
    assertFetchFails(output, 1, "no bytes for a block that is not empty");
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "mapPeers=false"})
  void emptyOutputsAreNeverOpened(String setting) throws IOException {
    connect(setting);
    assertThat(reader.readAll(owner.writeMany(0, 5, 0, 0), 1).counters().values()).containsOnly(0L);
    assertThat(List.of(owner.resources.holdings(), reader.resources.holdings()))
        .containsOnly(HeldResources.NONE);
  }

  @ParameterizedTest
  @CsvSource({
    "mapPeers=true," + UNCOMPRESSED,
    "mapPeers=false," + UNCOMPRESSED,
    "mapPeers=true,spark.io.compression.codec=zstd",
    "mapPeers=false,spark.io.compression.codec=zstd"
  })
  void aByteThatFlipsOnDiskNeverReachesACodecThatWouldMissIt(String mapping, String codec)
      throws IOException {
    connect(mapping, codec);
    Output output = owner.write(0, 5000, 65_000).withStoredChecksums();
    byte[] data = Files.readAllBytes(output.files().data());
    data[40_000] ^= 1;
    Files.write(output.files().data(), data);
    reader.readAll(List.of(output), 0);
    try (TestTask task = new TestTask(reader, List.of(output), 1)) {
      assertThatThrownBy(task.blocks::next)
          .isInstanceOf(FetchFailedException.class)
          .hasMessageContainingAll("wrong checksum", "DISK_ISSUE");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "mapPeers=false", "read.minOutputSize=1g"})
  void noDamageToAnIndexGivesWrongBytes(String setting) throws IOException {
    connect(setting, UNCOMPRESSED, "coolOff=0");
    SplittableRandom random = new SplittableRandom(5);
    int refused = 0;
    for (int round = 0; round < 300; round++) {
      Output output = owner.write(round, random.ints(4, 1, 3000).toArray()).withStoredChecksums();
      byte[] index = Files.readAllBytes(output.files().index());
      index[random.nextInt(index.length)] ^= (byte) random.nextInt(1, 256);
      Files.write(
          output.files().index(),
          Arrays.copyOf(index, round % 5 == 0 ? random.nextInt(60) : index.length));
      int partition = random.nextInt(4);
      Throwable failure =
          catchThrowable(
              () -> {
                Result result = reader.read(List.of(output), partition);
                assertThat(result.blocks())
                    .hasSize(1 - (int) result.leftToTcp())
                    .isSubsetOf(output.blocks().get(partition));
              });
      if (failure != null) {
        assertThat(failure).isInstanceOf(FetchFailedException.class);
        refused++;
      }
    }
    assertThat(refused).isBetween(100, 299);
  }
}
