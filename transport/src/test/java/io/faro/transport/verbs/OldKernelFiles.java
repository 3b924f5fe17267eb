package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.transport.Access;
import io.faro.transport.Batch;
import io.faro.transport.Budget;
import io.faro.transport.Deadline;
import io.faro.transport.Guests;
import io.faro.transport.Region;
import io.faro.transport.Transport;
import io.faro.transport.TransportKind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The integration tests run this in a guest with Linux 6.1. */
class OldKernelFiles {
  private static long sectorsWritten() throws IOException {
    return Long.parseLong(Guests.run("sync; cat /sys/block/vda/stat").split("\\s+", -1)[6]);
  }

  @Test
  void aRegisteredFileIsReadableAndIsNotWrittenAgain() throws IOException {
    byte[] content = new byte[4 << 20];
    new Random(1).nextBytes(content);
    Path file = Files.write(Path.of("/mnt/disk/output"), content);
    long before = sectorsWritten();
    try (Transport transport =
            TransportKind.VERBS.open(
                "old", new Budget(16 << 20, 16, 4), (connection, message) -> {});
        Region region = transport.register(file)) {
      assertThat(transport.registersFilesInPlace()).isFalse();
      Batch batch = new Batch(transport.allocate(content.length, Access.LOCAL));
      batch.add(0, region.remote(), 0, content.length);
      transport
          .connect(transport.address(), Deadline.afterMs(60_000))
          .join()
          .read(batch, Deadline.afterMs(60_000))
          .join();
      assertThat(batch.local().memory().mismatch(ByteBuffer.wrap(content))).isEqualTo(-1);
    }
    assertThat(512 * (sectorsWritten() - before)).isLessThan(content.length / 8);
  }
}
