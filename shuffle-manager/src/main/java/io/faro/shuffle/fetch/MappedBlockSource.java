package io.faro.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.files.MapOutput;
import io.faro.shuffle.metrics.Counter;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Blocks in files that this process can open itself, as they are stored. It runs on the task's
 * thread.
 */
final class MappedBlockSource implements BlockSource {
  private record Source(OwnerBlocks blocks, List<String> dirs) {}

  private final FetchContext context;
  private final List<Source> sources = new ArrayList<>();
  private int source;
  private int range = -1;
  private @Nullable MapOutput output;
  private MapOutput.@Nullable DataReader reader;

  /** The rest of the range, from a copy, if an executor has taken its file with it. */
  private @Nullable InputStream resumed;

  private long[] offsets = {};
  private long position;
  private long end;

  MappedBlockSource(FetchContext context) {
    this.context = context;
  }

  void add(OwnerBlocks blocks, List<String> dirs) {
    sources.add(new Source(blocks, dirs));
  }

  @Override
  public boolean next() {
    close();
    for (; source < sources.size(); source++, range = -1) {
      OwnerBlocks blocks = sources.get(source).blocks();
      while (++range < blocks.ranges) {
        try {
          open(blocks, sources.get(source).dirs());
          context.outcomes.deliver(blocks, range, FetchMetrics.Path.MAPPED, end - position);
          return true;
        } catch (IOException e) {
          context.outcomes.fallBack(blocks, range, Counter.BAD_OUTPUT, e);
        }
      }
    }
    return false;
  }

  private void open(OwnerBlocks blocks, List<String> dirs) throws IOException {
    MapOutput opened =
        context.resources.outputs().open(dirs, blocks.shuffleId, blocks.mapIds[range]);
    offsets = opened.offsets(blocks.startPartitions[range], blocks.endPartitions[range]);
    position = offsets[0];
    end = offsets[offsets.length - 1];
    if (end == position) {
      throw new DamagedOutputException(
          opened.dataFile() + " has no bytes for a block that is not empty");
    }
    if (!context.spark().codecFindsDamage()) {
      // First, because a damaged row can point anywhere in the task's memory.
      opened.verify(blocks.startPartitions[range], offsets);
    }
    output = opened;
    resumed = null;
    reader = opened.new DataReader();
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    int count = (int) Math.min(length, end - position);
    if (count <= 0 || reader == null) {
      return -1;
    }
    try {
      copy(reader, target, offset, count);
    } catch (IOException e) {
      throw fail(e);
    }
    position += count;
    return count;
  }

  private void copy(MapOutput.DataReader file, byte[] target, int offset, int count)
      throws IOException {
    InputStream copy = resumed;
    if (copy == null) {
      try {
        file.copy(position, ByteBuffer.wrap(target), offset, count);
        return;
      } catch (NoSuchFileException e) {
        copy = context.resume(sources.get(source).blocks(), range, position, e);
        resumed = copy;
      }
    }
    IOUtils.readFully(copy, target, offset, count);
  }

  @Override
  public RuntimeException fail(Throwable cause) {
    OwnerBlocks blocks = sources.get(source).blocks();
    return context.outcomes.fail(blocks, range, diagnose(blocks).describe(cause), cause);
  }

  private CorruptionCause diagnose(OwnerBlocks blocks) {
    try {
      return requireNonNull(output).verify(blocks.startPartitions[range], offsets)
          ? CorruptionCause.INTACT
          : CorruptionCause.UNKNOWN;
    } catch (IOException e) {
      return CorruptionCause.of(e);
    }
  }

  @Override
  public void close() {
    try {
      if (reader != null) {
        reader.close();
        reader = null;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
