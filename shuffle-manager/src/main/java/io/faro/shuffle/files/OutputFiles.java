package io.faro.shuffle.files;

import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;

/** Where one map output is. Only an owner asks for the checksum file, which may not exist. */
public record OutputFiles(Path data, Path index, Supplier<Path> checksums) {
  public interface Locator {
    /** {@code dirs} are a peer's local folders, or empty for this executor's. */
    OutputFiles locate(List<String> dirs, int shuffleId, long mapId);
  }
}
