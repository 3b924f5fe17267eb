package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.faro.shuffle.TestCluster.Output;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.io.TempDirFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What reading leaves in the process's RSS, and what it takes from the disk. */
class ResidentMemoryTest extends OwnerAndReader {
  /** In the build's folder, since the temporary one may be a tmpfs, which never reads a disk. */
  static final class OnDisk implements TempDirFactory {
    @Override
    public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext test)
        throws IOException {
      return Files.createTempDirectory(Path.of("target").toAbsolutePath(), "resident");
    }
  }

  @BeforeEach
  void useADisk(@TempDir(factory = OnDisk.class) Path onDisk) {
    folder = onDisk;
  }

  /** The resident bytes of this process's mappings of the test's files, as the kernel counts. */
  private long residentBytes() throws IOException {
    long kibibytes = 0;
    boolean ours = false;
    for (String line : Files.readAllLines(Path.of("/proc/self/smaps"))) {
      if (line.matches("[0-9a-f]+-.*")) {
        ours = line.contains(folder.toString());
      } else if (ours && line.startsWith("Rss:")) {
        kibibytes += Long.parseLong(line.replaceAll("\\D", ""));
      }
    }
    return kibibytes << 10;
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "read.minOutputSize=1k", "read.minOutputSize=1g"})
  void largeBlocksNeverBecomeResident(String setting) throws IOException {
    connect(setting);
    List<Output> outputs = owner.writeMany(0, 8, 2 << 20, 2 << 20);
    reader.readAll(outputs, 0);
    reader.readAll(outputs, 1);
    assertThat(residentBytes()).isLessThan(1 << 20);
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapPeers=true", "read.minOutputSize=1k"})
  void smallBlocksAreMappedWithinTheBudgetAndUnmappedWhenIdle(String setting) throws IOException {
    connect(setting, "spark.executor.memoryOverhead=16m");
    List<Output> outputs =
        owner.writeMany(0, 200, IntStream.generate(() -> 1000).limit(100).toArray());
    long most = 0;
    for (int partition = 0; partition < 100; partition++) {
      reader.readAll(outputs, partition);
      most = partition % 10 == 9 ? Math.max(most, residentBytes()) : most;
    }
    assertThat(most).as("of both executors, which have 2 MiB each").isBetween(1L, 4L << 20);
    await().until(() -> residentBytes() == 0 && reader.resources.budget().mappedBytes() == 0);
  }

  private static long bytesFromDisk() throws IOException {
    return Files.readAllLines(Path.of("/proc/thread-self/io")).stream()
        .filter(line -> line.startsWith("read_bytes"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }

  private static void dropFromCache(List<Output> outputs) throws Exception {
    for (Output output : outputs) {
      ProcessBuilder dd =
          new ProcessBuilder(
              "dd",
              "of=" + output.files().data(),
              "oflag=nocache",
              "conv=notrunc,fdatasync",
              "count=0",
              "status=none");
      assertThat(dd.start().waitFor()).isZero();
    }
  }

  @Test
  void aWindowOfTinyBlocksCostsAboutItsOwnSizeInAColdCache() throws Exception {
    connect("mapPeers=true");
    List<Output> outputs = owner.writeMany(0, 20, 1 << 20, 2000, 2000, 2000, 2000, 1 << 20);
    reader.readAll(List.of(owner.write(1, 10, 2000)), 1); // Loads the classes.
    dropFromCache(outputs);
    long before = bytesFromDisk();
    for (int partition = 1; partition <= 4; partition++) {
      reader.readAll(outputs, partition);
    }
    assertThat(reader.resources.budget().mappedBytes()).isGreaterThanOrEqualTo(20 * (32 << 10));
    assertThat(bytesFromDisk() - before).isBetween(20 * 8000L, 20 * 300_000L);
  }

  @Test
  void aColdCacheCostsAboutTheBlocksOwnSize() throws Exception {
    connect("mapPeers=true");
    List<Output> outputs = owner.writeMany(0, 20, 1 << 20, 8000, 1 << 20);
    reader.readAll(List.of(owner.write(1, 10, 8000)), 1); // Loads the classes.
    dropFromCache(outputs);
    long before = bytesFromDisk();
    assertThat(reader.readAll(outputs, 1).counter("mapped.bytes")).isEqualTo(20 * 8000);
    assertThat(bytesFromDisk() - before).isBetween(20 * 8000L, 20 * 40_000L);
  }
}
