package io.faro.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MappedBytesTest {
  private static final int PAGE = 4096;

  @TempDir Path folder;

  /** Many rounds, so that the interpreter and both compilers meet the fault. */
  @Test
  void aCutFileIsNoticedAtOnceAndNoErrorComesLater() throws IOException {
    byte[] content = PeerProcess.randomBytes(64 * PAGE, 1);
    Path file = Files.write(folder.resolve("data"), content);
    ByteBuffer mapped = Mappings.map(file, 0, content.length, false);
    try (RandomAccessFile cut = new RandomAccessFile(file.toFile(), "rw")) {
      cut.setLength(32 * PAGE);
    }
    ByteBuffer[] targets = {ByteBuffer.allocate(PAGE), ByteBuffer.allocateDirect(PAGE)};
    SplittableRandom random = new SplittableRandom(2);
    for (int round = 0; round < 400_000; round++) {
      int length = 1 + random.nextInt(1 << random.nextInt(12));
      boolean gone = round % 50 == 0;
      int from = gone ? 32 * PAGE - length + 1 + random.nextInt(PAGE) : random.nextInt(31 * PAGE);
      ByteBuffer target = targets[random.nextInt(2)];
      assertThat(MappedBytes.copy(mapped, from, target, 0, length)).isEqualTo(!gone);
      if (!gone) {
        assertThat(target.slice(0, length).mismatch(ByteBuffer.wrap(content, from, length)))
            .isEqualTo(-1);
      }
    }
    Mappings.free(mapped);
  }
}
