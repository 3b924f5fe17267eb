package io.faro.shuffle.write;

import io.faro.shuffle.format.RecordFormat;
import io.faro.spark.compat.RowChecksums;
import io.faro.spark.conf.SpillSettings;
import io.faro.spark.memory.MemoryGrant;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Builds one map output: in memory while there is room, and through spills when there is not. */
final class MapOutputBuilder implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(MapOutputBuilder.class);

  /** A task with larger records needs its heap for them, and not for buffering. */
  private static final int LARGE_RECORD_BYTES = 4 << 20;

  /** Spark's bypass writer ignores the thresholds, so a tiny one must not make endless spills. */
  private static final int MAX_SMALL_SPILLS = 64;

  private final WriterFactory writers;
  private final SpillSettings limits;
  private final int shuffleId;
  private final long mapId;
  private final int partitions;
  private final boolean comesByPartition;
  private final TaskContext context;
  private final boolean takesExecutionMemory;
  private final MemoryGrant grant;
  private final Arena arena;
  private final FrameEncoder frames;
  private final PartitionBuffers buffers;
  private final RecordFormat.Encoder encoder;
  private final RowChecksums checksums;
  private final List<File> temporaryFiles = new ArrayList<>();
  private @Nullable OutputSpills spills;
  private @Nullable PartitionedFile data;
  private int lastPartition;
  private boolean hasAskedForMemory;
  private long heldRecords;
  private long heldRecordBytes;
  private long peakBytes;

  MapOutputBuilder(
      WriterFactory writers,
      ShuffleDependency<?, ?, ?> dependency,
      RecordFormat format,
      Arena.Funding funding,
      long mapId,
      TaskContext context) {
    this.mapId = mapId;
    comesByPartition = funding == Arena.Funding.LEAST;
    this.writers = writers;
    this.context = context;
    limits = writers.spark.spills();
    shuffleId = dependency.shuffleId();
    partitions = dependency.partitioner().numPartitions();
    takesExecutionMemory = funding == Arena.Funding.EXECUTION_MEMORY;
    grant =
        new MemoryGrant(
            context.taskMemoryManager(), Math.max(Arena.LEAST_BYTES, limits.freeBytes()));
    arena = new Arena(writers.pages, funding, grant::allowedBytes);
    BlockId anyBlock = new ShuffleBlockId(shuffleId, 0, 0);
    frames =
        new FrameEncoder(
            writers.spark,
            partitions,
            format.rowWords(),
            file -> writers.env.serializerManager().wrapForCompression(anyBlock, file));
    buffers = new PartitionBuffers(partitions, arena, frames, grant::spillNow);
    encoder = format.newEncoder(buffers);
    checksums = RowChecksums.of(dependency);
    grant.spillWith(this::spill);
  }

  void append(int partition, Object key, Object value) throws IOException {
    checksums.update(partition, key, value);
    long borrowedBytes;
    if (hasAskedForMemory) {
      synchronized (grant) {
        grant.checkIntact();
        add(partition, key, value);
        borrowedBytes = arena.borrowedBytes();
      }
    } else {
      add(partition, key, value); // Spark asks nothing back, so no other thread comes here.
      borrowedBytes = arena.borrowedBytes();
    }
    // Only now, because an operator that spills to make room may free the row's page.
    if (borrowedBytes > 0) {
      hasAskedForMemory = true;
      // The next page is covered before it is taken, since that may be in the middle of a record.
      if (!(takesExecutionMemory
          ? grant.covers(borrowedBytes)
          : grant.coversFromIdle(borrowedBytes + Arena.LEAST_BYTES / 2, writers.idleMemory))) {
        grant.spillNow();
      }
    }
  }

  private void add(int partition, Object key, Object value) throws IOException {
    lastPartition = partition;
    long bytes = encoder.append(partition, key, value);
    heldRecordBytes += bytes;
    heldRecords++;
    if (isAtAThreshold()) {
      grant.spillNow();
    } else if (bytes > LARGE_RECORD_BYTES && !takesExecutionMemory) {
      arena.takeLeastOnly();
      if (arena.isAboveLeast()) {
        grant.spillNow();
      }
    }
  }

  private boolean isAtAThreshold() {
    return !comesByPartition
        && (heldRecords >= limits.maxRecords() || heldRecordBytes > limits.maxBytes())
        && (takesExecutionMemory
            || spills() < MAX_SMALL_SPILLS
            || heldRecordBytes >= Arena.LEAST_BYTES);
  }

  int spills() {
    return spills == null ? 0 : spills.count();
  }

  long[] sparksLengths(long[] lengths) {
    return frames.sparksLengths(lengths);
  }

  long rowChecksum() {
    return checksums.aggregate();
  }

  private void spill() throws IOException {
    if (comesByPartition) {
      PartitionedFile file = dataFile();
      writeUpTo(lastPartition, file, null);
      buffers.drain(lastPartition, file.out);
      clear();
      return;
    }
    long heldBytes = arena.sizeBytes();
    if (heldBytes > 0 && buffers.canSpillFramesAlone() && !isAtAThreshold()) {
      addSpill(buffers::drainFrames);
      buffers.clearFrames();
      grant.release();
    } else {
      if (heldBytes > 0) {
        addSpill(buffers::drain);
      }
      clear();
    }
    context.taskMetrics().incMemoryBytesSpilled(heldBytes - arena.sizeBytes());
  }

  private void addSpill(OutputSpills.Drain drain) throws IOException {
    if (spills == null) {
      File file = writers.env.blockManager().diskBlockManager().createTempShuffleBlock()._2();
      temporaryFiles.add(file);
      spills = new OutputSpills(file, partitions);
    }
    context.taskMetrics().incDiskBytesSpilled(spills.add(drain));
  }

  private void clear() {
    peakBytes = Math.max(peakBytes, arena.sizeBytes());
    heldRecords = 0;
    heldRecordBytes = 0;
    buffers.clear();
    grant.release();
  }

  private PartitionedFile dataFile() throws IOException {
    if (data == null) {
      File file = writers.resolver.createTempFile(writers.resolver.getDataFile(shuffleId, mapId));
      temporaryFiles.add(file);
      data =
          new PartitionedFile(
              file,
              partitions,
              writers.spark.checksumsEnabled() ? writers.spark.newChecksum() : null);
    }
    return data;
  }

  private void writeUpTo(int end, PartitionedFile file, OutputSpills.@Nullable Merge spilled)
      throws IOException {
    for (int partition = file.partition(); partition < end; partition++) {
      if (spilled != null) {
        spilled.copy(partition, file.out);
      }
      buffers.drain(partition, file.out);
      file.endPartition();
    }
  }

  /** Writes the data file and commits it with its index and checksums. Returns the lengths. */
  long[] commit(ShuffleWriteMetricsReporter metrics) throws IOException {
    synchronized (grant) {
      grant.checkIntact();
      PartitionedFile written = dataFile();
      data = null;
      try (written;
          OutputSpills.Merge spilled = spills == null ? null : spills.new Merge()) {
        writeUpTo(partitions, written, spilled);
        written.finish(writers.spark.syncWrites());
        clear();
        long startNanos = System.nanoTime();
        metrics.incBytesWritten(written.file.length());
        writers.resolver.writeMetadataFileAndCommit(
            shuffleId, mapId, written.lengths(), written.checksums(), written.file);
        metrics.incWriteTime(written.writeNanos() + System.nanoTime() - startNanos);
        return written.lengths();
      }
    }
  }

  @Override
  public void close() {
    synchronized (grant) {
      clear();
      grant.close();
    }
    encoder.close();
    JavaUtils.closeQuietly(data);
    if (takesExecutionMemory) {
      context.taskMetrics().incPeakExecutionMemory(peakBytes);
    }
    for (File file : temporaryFiles) {
      if (!file.delete() && file.exists()) {
        LOG.warn("Cannot delete {}", file);
      }
    }
  }
}
