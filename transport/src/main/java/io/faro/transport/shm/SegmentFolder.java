package io.faro.transport.shm;

import static java.util.Objects.requireNonNull;

import io.faro.transport.Mappings;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The private folder that holds one transport's segments. After a crash a {@link FolderCleaner}
 * removes it. In case that dies too, the owner holds a lock on a file inside, which the kernel
 * drops with the owner; that is how others know that they may remove it.
 */
final class SegmentFolder implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SegmentFolder.class);
  private static final String PREFIX = "faro-shm-";
  private static final String LOCK = "lock";

  /** Closing any descriptor of a file drops the process's lock on it, so these are never probed. */
  private static final Set<Path> OWN = ConcurrentHashMap.newKeySet();

  private final Path path;
  private final FileChannel lock;
  private final FolderCleaner janitor;

  private SegmentFolder(Path path, FileChannel lock) {
    this.path = path;
    this.lock = lock;
    janitor = new FolderCleaner(path);
  }

  static SegmentFolder create(Path parent) throws IOException {
    Path path = Files.createTempDirectory(parent.toRealPath(), PREFIX); // mode 0700
    OWN.add(path);
    // The lock gets its name only once it is held, or a sweep could take it first.
    Path unnamed = path.resolve("locking");
    FileChannel lock =
        FileChannel.open(unnamed, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    SegmentFolder folder = new SegmentFolder(path, lock);
    try {
      lock.lock();
      Files.move(unnamed, path.resolve(LOCK));
    } catch (IOException e) {
      folder.close();
      throw e;
    }
    return folder;
  }

  static Path socket(Path folder) {
    return folder.resolve("socket");
  }

  static Path keyTable(Path folder) {
    return folder.resolve("keys");
  }

  static Path segment(Path folder, long key) {
    return folder.resolve(Long.toHexString(key));
  }

  /** Creates and maps a file with all its pages in place: a hole would be a SIGBUS when full. */
  static ByteBuffer allocate(Path file, int sizeBytes) throws IOException {
    try {
      try (FileOutputStream out = new FileOutputStream(file.toFile())) {
        byte[] zeros = new byte[Math.min(sizeBytes, 1 << 16)];
        for (int left = sizeBytes; left > 0; left -= zeros.length) {
          out.write(zeros, 0, Math.min(left, zeros.length));
        }
      }
      return Mappings.map(file, 0, sizeBytes, true);
    } catch (IOException e) {
      Files.deleteIfExists(file);
      throw e;
    }
  }

  Path path() {
    return path;
  }

  /** Removes the folders beside this one that the same user's dead processes have left. */
  void removeAbandoned() {
    try (DirectoryStream<Path> folders =
        Files.newDirectoryStream(requireNonNull(path.getParent()), PREFIX + "*")) {
      for (Path folder : folders) {
        if (isAbandoned(folder)) {
          remove(folder);
        }
      }
    } catch (IOException e) {
      LOG.debug("Cannot look for abandoned segments beside {}", path, e);
    }
  }

  private boolean isAbandoned(Path folder) {
    try {
      if (OWN.contains(folder)
          || !Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)
          || !Files.getOwner(folder).equals(Files.getOwner(path))) {
        return false;
      }
      try (FileChannel probe = FileChannel.open(folder.resolve(LOCK), StandardOpenOption.WRITE)) {
        return probe.tryLock() != null;
      }
    } catch (IOException | OverlappingFileLockException e) {
      return false;
    }
  }

  private static void remove(Path folder) {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
      for (Path file : files) {
        Files.deleteIfExists(file);
      }
      Files.deleteIfExists(folder);
    } catch (IOException e) {
      LOG.debug("Cannot remove {}", folder, e);
    }
  }

  @Override
  public void close() {
    remove(path);
    janitor.close();
    try {
      lock.close();
    } catch (IOException e) {
      LOG.debug("Cannot unlock {}", path, e);
    }
    OWN.remove(path);
  }
}
