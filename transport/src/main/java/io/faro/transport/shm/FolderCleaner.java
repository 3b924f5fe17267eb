package io.faro.transport.shm;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A shell process that waits for this JVM to die, however it does, and then removes a folder. Its
 * input is a pipe that only this JVM holds.
 */
final class FolderCleaner implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(FolderCleaner.class);

  /** It outlives the signals that a cluster manager sends to a whole process group first. */
  private static final String SCRIPT = "trap '' HUP INT TERM; read -r _; exec rm -rf -- \"$1\"";

  private @Nullable Process process;

  /** On a host without a shell it does nothing. */
  FolderCleaner(Path folder) {
    try {
      process =
          new ProcessBuilder("/bin/sh", "-c", SCRIPT, "faro-janitor", folder.toString())
              .directory(new File("/"))
              .redirectOutput(ProcessBuilder.Redirect.DISCARD)
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
    } catch (IOException e) {
      LOG.debug("After a crash, {} stays until Faro next runs on this host", folder, e);
    }
  }

  @Override
  public void close() {
    if (process != null) {
      process.destroyForcibly();
    }
  }
}
