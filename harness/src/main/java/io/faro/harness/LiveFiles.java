package io.faro.harness;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/** Looks at folders that running executors change. */
public final class LiveFiles {
  private LiveFiles() {}

  /** Files that are neither empty nor links. Unlike Files.walk, it bears with those that vanish. */
  public static List<Path> named(Path folder, String pattern) {
    List<Path> found = new ArrayList<>();
    for (File file : Objects.requireNonNullElse(folder.toFile().listFiles(), new File[0])) {
      if (file.isDirectory()) {
        found.addAll(named(file.toPath(), pattern));
      } else if (file.getName().matches(pattern)
          && file.length() > 0
          && !Files.isSymbolicLink(file.toPath())) {
        found.add(file.toPath());
      }
    }
    Collections.sort(found);
    return found;
  }
}
