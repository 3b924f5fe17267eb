package io.faro.shuffle.fetch;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.apache.spark.storage.BlockManagerId;

/** Finds the copies of map outputs. Its calls ask the driver. */
public interface Holders {
  /**
   * For each map, the live executors that have the output of this very attempt.
   *
   * @param ownerId where the caller has looked for them
   */
  List<List<BlockManagerId>> of(int shuffleId, long[] mapIds, String ownerId);

  /** An output's data file from an offset on, from another executor than this owner. */
  InputStream resume(int shuffleId, long mapId, long offset, String ownerId) throws IOException;
}
