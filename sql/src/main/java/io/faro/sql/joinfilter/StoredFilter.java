package io.faro.sql.joinfilter;

import io.faro.sql.joinfilter.keys.KeyFilter;
import io.faro.sql.joinfilter.keys.KeySupplier;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.UUID;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.DiskStore;
import org.apache.spark.storage.TempLocalBlockId;
import org.apache.spark.util.io.ChunkedByteBuffer;

/**
 * A filter on the driver's disk. Spark keeps a query's plan for as long as its DataFrame lives, and
 * needs the very same filter whenever a lost stage is computed again. So the plan holds only a
 * ticket, and each stage's tasks get the filter when they are serialised.
 *
 * @param ticket the name of a block, which is deleted when this array is collected
 */
@SuppressWarnings("ArrayRecordComponent")
record StoredFilter(byte[] ticket) implements KeySupplier {
  /** No filter starts with this byte. */
  private static final byte MARK = -1;

  /** Only a class of its own keeps executors from starting the thread. */
  private static final class Removal {
    static final Cleaner CLEANER = Cleaner.create();
  }

  /** Returns the ticket. */
  static byte[] store(byte[] filter) {
    UUID id = UUID.randomUUID();
    byte[] ticket =
        ByteBuffer.allocate(1 + 2 * Long.BYTES)
            .put(MARK)
            .putLong(id.getMostSignificantBits())
            .putLong(id.getLeastSignificantBits())
            .array();
    DiskStore disk = SparkEnv.get().blockManager().diskStore();
    BlockId block = new TempLocalBlockId(id);
    disk.putBytes(block, new ChunkedByteBuffer(ByteBuffer.wrap(filter)));
    WeakReference<DiskStore> whileRunning = new WeakReference<>(disk);
    Removal.CLEANER.register(
        ticket,
        () -> Optional.ofNullable(whileRunning.get()).ifPresent(store -> store.remove(block)));
    return ticket;
  }

  /** From the result of a filter's subquery, which is a ticket or the filter itself. */
  static KeySupplier of(byte[] result) {
    return result[0] == MARK ? new StoredFilter(result) : new KeyFilter(result);
  }

  @Override
  public KeyFilter load() {
    ByteBuffer name = ByteBuffer.wrap(ticket, 1, 2 * Long.BYTES);
    BlockId block = new TempLocalBlockId(new UUID(name.getLong(), name.getLong()));
    try (InputStream in =
        SparkEnv.get().blockManager().diskStore().getBytes(block).toInputStream()) {
      return new KeyFilter(in.readAllBytes());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      Reference.reachabilityFence(ticket);
    }
  }

  private Object writeReplace() {
    return load();
  }
}
