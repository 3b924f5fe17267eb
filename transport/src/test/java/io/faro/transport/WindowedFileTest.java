package io.faro.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WindowedFileTest {
  private final byte[] content = new byte[1_000_003];
  private final SplittableRandom random = new SplittableRandom(1);
  private Path path;

  @BeforeEach
  void write(@TempDir Path folder) throws IOException {
    random.nextBytes(content);
    path = Files.write(folder.resolve("file"), content);
  }

  private void assertReads(WindowedFile file, int offset, int length) throws IOException {
    ByteBuffer target = ByteBuffer.allocate(length + 3);
    file.read(offset, target, 3, length);
    assertThat(target.slice(3, length).mismatch(ByteBuffer.wrap(content, offset, length)))
        .isEqualTo(-1);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 32 << 10})
  void anyRunOfReadsGivesTheFilesBytesWithinTheBudget(int mappedBytes) throws IOException {
    Budget budget = new Budget(0, mappedBytes, 64, 0);
    long most = 0;
    try (WindowedFile file = new WindowedFile(path, content.length, budget)) {
      for (int i = 0, offset = 0; i < 20_000; i++) {
        offset =
            Math.floorMod(
                offset + random.nextInt(-3000, i % 50 == 0 ? 900_000 : 6000), content.length);
        assertReads(
            file,
            offset,
            Math.min(
                content.length - offset,
                random.nextInt(1 << random.nextInt(i % 500 == 0 ? 21 : 14))));
        most = Math.max(most, budget.mappedBytes());
        if (i % 1000 == 0) {
          file.unmapIfIdle();
        }
      }
    }
    assertThat(most).isEqualTo(mappedBytes);
    assertThat(budget.mappedBytes()).isZero();
  }

  @Test
  void anInterruptSpoilsNoReadAndIsKept() throws IOException {
    try (WindowedFile file = new WindowedFile(path, content.length, new Budget(0, 64, 0))) {
      Thread.currentThread().interrupt();
      assertReads(file, 5, 900_000);
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
  }
}
