package io.faro.shuffle;

import io.faro.shuffle.files.OutputFiles;
import io.faro.spark.conf.Settings;
import java.util.List;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleDataBlockId;
import org.apache.spark.storage.ShuffleIndexBlockId;
import scala.Option;

/** Finds map outputs where Spark keeps them. */
record SparksFiles(IndexShuffleBlockResolver resolver, Settings settings, int localDirs)
    implements OutputFiles.Locator {
  @Override
  public OutputFiles locate(List<String> dirs, int shuffleId, long mapId) {
    Option<String[]> where =
        dirs.isEmpty() ? Option.empty() : Option.apply(dirs.toArray(String[]::new));
    return new OutputFiles(
        resolver.getDataFile(shuffleId, mapId, where).toPath(),
        resolver.getIndexFile(shuffleId, mapId, where).toPath(),
        () ->
            resolver
                .getChecksumFile(shuffleId, mapId, settings.spark().checksumAlgorithm(), where)
                .toPath());
  }

  /**
   * Spark picks the folder by the hash of the file's name. Its own way to ask may make that folder,
   * under a lock.
   */
  @Override
  public int diskOf(int shuffleId, long mapId, boolean ofIndex) {
    if (localDirs == 1) {
      return 0;
    }
    BlockId file =
        ofIndex
            ? new ShuffleIndexBlockId(shuffleId, mapId, 0)
            : new ShuffleDataBlockId(shuffleId, mapId, 0);
    return JavaUtils.nonNegativeHash(file.name()) % localDirs;
  }
}
