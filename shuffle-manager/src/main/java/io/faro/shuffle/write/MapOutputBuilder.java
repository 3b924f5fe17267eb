package io.faro.shuffle.write;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Builds one map output: in memory while Spark grants memory, and through spill files when it does
 * not. Encoded streams can be joined, so merging spills is only copying.
 */
final class MapOutputBuilder implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(MapOutputBuilder.class);
  private static final int MERGE_BUFFER_BYTES = 64 << 10;

  private final Writers writers;
  private final int shuffleId;
  private final int partitions;
  private final TaskContext context;
  private final Thread thread = Thread.currentThread();
  private final Arena arena;
  private final PartitionBuffers buffers;
  private final List<File> temporaryFiles = new ArrayList<>();
  private final List<long[]> spillLengths = new ArrayList<>();
  private boolean draining;

  MapOutputBuilder(Writers writers, int shuffleId, int partitions, TaskContext context) {
    this.writers = writers;
    this.shuffleId = shuffleId;
    this.partitions = partitions;
    this.context = context;
    arena = new Arena(context.taskMemoryManager(), writers.pages, this::spillIfPossible);
    BlockId anyBlock = new ShuffleBlockId(shuffleId, 0, 0);
    FrameEncoder encoder =
        new FrameEncoder(
            writers.spark,
            file -> writers.env.serializerManager().wrapForCompression(anyBlock, file));
    buffers = new PartitionBuffers(partitions, arena, encoder, this::spill);
  }

  PartitionBuffers buffers() {
    return buffers;
  }

  int spills() {
    return spillLengths.size();
  }

  /** Appending takes no lock, so only the task's own thread may spill. */
  private void spillIfPossible() throws IOException {
    if (Thread.currentThread() == thread && !draining) {
      spill();
    }
  }

  void spill() throws IOException {
    File file = writers.env.blockManager().diskBlockManager().createTempShuffleBlock()._2();
    temporaryFiles.add(file);
    draining = true;
    try (PartitionedFile spill = new PartitionedFile(file, partitions, null)) {
      for (int partition = 0; partition < partitions; partition++) {
        buffers.drain(partition, spill.out);
        spill.endPartition();
      }
      spill.finish(false);
      spillLengths.add(spill.lengths());
    }
    draining = false;
    context.taskMetrics().incMemoryBytesSpilled(arena.sizeBytes());
    context.taskMetrics().incDiskBytesSpilled(file.length());
    buffers.clear();
  }

  /** Writes the data file and commits it with its index and checksums. Returns the lengths. */
  long[] commit(long mapId, ShuffleWriteMetricsReporter metrics) throws IOException {
    if (draining) {
      throw new IOException("An earlier spill of this map output failed");
    }
    draining = true;
    List<DataInputStream> spills = new ArrayList<>();
    File file = writers.resolver.createTempFile(writers.resolver.getDataFile(shuffleId, mapId));
    temporaryFiles.add(file);
    try (PartitionedFile data =
        new PartitionedFile(
            file,
            partitions,
            writers.spark.checksumsEnabled() ? writers.spark.newChecksum() : null)) {
      for (File spill : temporaryFiles.subList(0, spills())) {
        spills.add(new DataInputStream(new BufferedInputStream(new FileInputStream(spill))));
      }
      byte[] chunk = new byte[spills.isEmpty() ? 0 : MERGE_BUFFER_BYTES];
      for (int partition = 0; partition < partitions; partition++) {
        for (int i = 0; i < spills.size(); i++) {
          copy(spills.get(i), spillLengths.get(i)[partition], chunk, data.out);
        }
        buffers.drain(partition, data.out);
        data.endPartition();
      }
      data.finish(writers.spark.syncWrites());
      long startNanos = System.nanoTime();
      metrics.incBytesWritten(file.length());
      writers.resolver.writeMetadataFileAndCommit(
          shuffleId, mapId, data.lengths(), data.checksums(), file);
      metrics.incWriteTime(data.writeNanos() + System.nanoTime() - startNanos);
      return data.lengths();
    } finally {
      spills.forEach(JavaUtils::closeQuietly);
    }
  }

  private static void copy(DataInputStream in, long length, byte[] chunk, OutputStream out)
      throws IOException {
    for (long left = length; left > 0; left -= chunk.length) {
      int count = (int) Math.min(left, chunk.length);
      in.readFully(chunk, 0, count);
      out.write(chunk, 0, count);
    }
  }

  @Override
  public void close() {
    context.taskMetrics().incPeakExecutionMemory(arena.peakBytes());
    arena.clear();
    for (File file : temporaryFiles) {
      if (!file.delete() && file.exists()) {
        LOG.warn("Cannot delete {}", file);
      }
    }
  }
}
