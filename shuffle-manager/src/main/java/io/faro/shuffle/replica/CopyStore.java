package io.faro.shuffle.replica;

import io.faro.spark.conf.SparkSettings;
import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.zip.Checksum;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** Verifies copies, and stores them as ordinary map outputs. Thread-safe. */
final class CopyStore {
  /** Copies leave a tenth of a disk to the executor's own tasks, or this much of a large one. */
  private static final long MOST_RESERVED_BYTES = 10L << 30;

  private static final int BUFFER_BYTES = 128 << 10;

  /** The fault lies with this executor's disk. */
  static final class NoRoomException extends IOException {
    private static final long serialVersionUID = 1;

    NoRoomException(String why, @Nullable Throwable cause) {
      super(why, cause);
    }
  }

  private final IndexShuffleBlockResolver resolver;
  private final SparkSettings spark;

  CopyStore(IndexShuffleBlockResolver resolver, SparkSettings spark) {
    this.resolver = resolver;
    this.spark = spark;
  }

  void store(OutputId output, OutputManifest manifest, InputStream data) throws IOException {
    File temporary = null;
    try {
      File target = resolver.getDataFile(output.shuffleId(), output.mapId(), Option.empty());
      temporary = resolver.createTempFile(target);
      File folder = temporary.getParentFile();
      if (folder.getUsableSpace() - manifest.sizeBytes()
          < Math.min(MOST_RESERVED_BYTES, folder.getTotalSpace() / 10)) {
        throw new IOException(folder + " is nearly full");
      }
      try (FileOutputStream file = new FileOutputStream(temporary)) {
        copy(manifest, data, new BufferedOutputStream(file, BUFFER_BYTES / 4));
        if (spark.syncWrites()) {
          file.getFD().sync();
        }
      }
      // Spark would keep an earlier copy of the same length, even a damaged one.
      if (target.exists() && !FileUtils.contentEquals(target, temporary)) {
        remove(output);
      }
      resolver.writeMetadataFileAndCommit(
          output.shuffleId(),
          output.mapId(),
          manifest.lengths(),
          spark.checksumsEnabled() ? manifest.checksums() : new long[0],
          temporary);
    } catch (UncheckedIOException ofTheSource) {
      throw ofTheSource.getCause();
    } catch (Exception e) { // Spark throws checked exceptions that it does not declare.
      throw new NoRoomException(e.toString(), e);
    } finally {
      FileUtils.deleteQuietly(temporary);
    }
  }

  private void copy(OutputManifest manifest, InputStream data, OutputStream file)
      throws IOException {
    Checksum sum = spark.newChecksum();
    byte[] buffer = new byte[BUFFER_BYTES];
    for (int partition = 0; partition < manifest.lengths().length; partition++) {
      sum.reset();
      for (long left = manifest.lengths()[partition]; left > 0; left -= BUFFER_BYTES) {
        int count = (int) Math.min(left, BUFFER_BYTES);
        try {
          IOUtils.readFully(data, buffer, 0, count);
        } catch (IOException | RuntimeException e) {
          throw new UncheckedIOException(new IOException(e.getMessage(), e));
        }
        sum.update(buffer, 0, count);
        file.write(buffer, 0, count);
      }
      if (sum.getValue() != manifest.checksums()[partition]) {
        throw new UncheckedIOException(
            new IOException("Partition " + partition + " has a wrong checksum"));
      }
    }
    file.flush();
  }

  void remove(OutputId output) {
    resolver.removeDataByMap(output.shuffleId(), output.mapId());
  }
}
