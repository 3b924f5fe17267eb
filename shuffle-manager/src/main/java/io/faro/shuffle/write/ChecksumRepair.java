package io.faro.shuffle.write;

import io.faro.shuffle.files.MapOutput;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleWriter;
import scala.Option;
import scala.Product2;

/**
 * Spark's serialised writer, followed by new checksums where it needs them. That writer sums the
 * bytes of its spills. If its merge then encrypts or compresses them anew, the sums fit nothing.
 */
final class ChecksumRepair<K, V> extends ShuffleWriter<K, V> {
  private final ShuffleWriter<K, V> writer;
  private final WriterFactory writers;
  private final int shuffleId;
  private final long mapId;
  private final TaskContext context;

  ChecksumRepair(
      ShuffleWriter<K, V> writer,
      WriterFactory writers,
      int shuffleId,
      long mapId,
      TaskContext context) {
    this.writer = writer;
    this.writers = writers;
    this.shuffleId = shuffleId;
    this.mapId = mapId;
    this.context = context;
  }

  @Override
  public void write(scala.collection.Iterator<Product2<K, V>> records) throws IOException {
    writer.write(records);
    if (context.taskMetrics().diskBytesSpilled() > 0) {
      rewriteChecksums();
    }
  }

  private void rewriteChecksums() throws IOException {
    MapOutput output = writers.ownOutputs.open(shuffleId, mapId);
    long[] sums = output.computeChecksums(output.offsets(0, output.partitions()));
    ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES * sums.length);
    bytes.asLongBuffer().put(sums);
    File file =
        writers.resolver.getChecksumFile(
            shuffleId, mapId, writers.spark.checksumAlgorithm(), Option.empty());
    Path temporary = writers.resolver.createTempFile(file).toPath();
    try {
      Files.write(temporary, bytes.array());
      Files.move(temporary, file.toPath(), StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(temporary);
    }
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    return writer.stop(success);
  }

  @Override
  public long[] getPartitionLengths() {
    return writer.getPartitionLengths();
  }
}
