package io.faro.shuffle.fetch;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.files.MapOutput;
import io.faro.shuffle.metrics.Counter;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Blocks in files that this process can map. */
final class MappedBlocks implements Blocks, AutoCloseable {
  private record Source(OwnerBlocks blocks, List<String> dirs) {}

  private final FetchTask task;
  private final List<Source> sources = new ArrayList<>();
  private int source;
  private int range = -1;
  private @Nullable MapOutput output;
  private long position;
  private long end;
  private ByteBuffer lastTarget = ByteBuffer.allocate(0);

  MappedBlocks(FetchTask task) {
    this.task = task;
  }

  void add(OwnerBlocks blocks, List<String> dirs) {
    sources.add(new Source(blocks, dirs));
  }

  @Override
  public boolean next() {
    for (; source < sources.size(); source++, range = -1) {
      OwnerBlocks blocks = sources.get(source).blocks();
      while (++range < blocks.ranges) {
        try {
          open(blocks, sources.get(source).dirs());
          task.countMapped(blocks, range, end - position);
          return true;
        } catch (IOException e) {
          task.fallBack(blocks, range, Counter.BAD_OUTPUT, e);
        }
      }
    }
    close();
    return false;
  }

  private void open(OwnerBlocks blocks, List<String> dirs) throws IOException {
    close();
    MapOutput opened = task.sources.outputs().open(dirs, blocks.shuffleId, blocks.mapIds[range]);
    output = opened;
    position = opened.offset(blocks.startPartitions[range]);
    end = opened.offset(blocks.endPartitions[range]);
    if (end <= position) {
      throw new DamagedOutputException(
          opened.dataFile() + " has no bytes for a block that is not empty");
    }
    if (!task.sources.settings().spark().codecFindsDamage()) {
      // First, because a damaged row can point anywhere in the task's memory.
      for (int i = blocks.startPartitions[range]; i < blocks.endPartitions[range]; i++) {
        opened.verify(i);
      }
    }
  }

  @Override
  @SuppressWarnings("ByteBufferBackingArray") // It wraps a whole array.
  public int read(byte[] target, int offset, int length) {
    int count = (int) Math.min(length, end - position);
    if (count <= 0 || output == null) {
      return -1;
    }
    if (lastTarget.array() != target) {
      lastTarget = ByteBuffer.wrap(target);
    }
    try {
      output.copy(position, lastTarget, offset, count);
    } catch (IOException e) {
      throw fail(e);
    }
    position += count;
    return count;
  }

  @Override
  public RuntimeException fail(Throwable cause) {
    return sources.get(source).blocks().fetchFailed(range, cause.toString(), cause);
  }

  @Override
  public void close() {
    if (output != null) {
      output.close();
      output = null;
    }
  }
}
