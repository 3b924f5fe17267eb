package io.faro.shuffle.files;

import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;

/** Where one map output is. Only an owner asks for the checksum file, which may not exist. */
public record OutputFiles(Path data, Path index, Supplier<Path> checksums) {
  public interface Locator {
    /** {@code dirs} are a peer's local folders, or empty for this executor's. */
    OutputFiles locate(List<String> dirs, int shuffleId, long mapId);

    /**
     * The number of the local folder that has an own output's index or data. It touches no disk,
     * and is only a hint.
     */
    default int diskOf(int shuffleId, long mapId, boolean ofIndex) {
      return 0;
    }
  }
}
