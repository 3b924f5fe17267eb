package io.faro.soak.faults;

import io.faro.harness.LiveFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.SplittableRandom;
import java.util.regex.Pattern;

/** Damages a running application's shuffle files and shared memory from outside. */
record FileFaults(Path localFolder, Path shmFolder, SplittableRandom random) {
  private static final Pattern SHUFFLE_FILE =
      Pattern.compile("shuffle_(\\d+)_\\d+_0\\.(data|index)");

  private interface Damage {
    void apply(FileChannel file) throws IOException;
  }

  /** Returns false if there was nothing of that kind to damage. */
  boolean inject(Fault fault) throws IOException {
    Damage cut = file -> file.truncate(random.nextLong(file.size()));
    return switch (fault) {
      case CUT_DATA -> damage(oneOutput("data"), cut);
      case CUT_INDEX -> damage(oneOutput("index"), cut);
      case FLIP_DATA -> damage(oneOutput("data"), this::flip);
      case DELETE_DATA -> delete(oneOutput("data"));
      case DELETE_INDEX -> delete(oneOutput("index"));
      case FLIP_SEGMENTS -> damage(LiveFiles.named(shmFolder, "[0-9a-f]+"), this::flip);
      case DELETE_SEGMENTS -> delete(LiveFiles.named(shmFolder, "[0-9a-f]+"));
      case REVOKE_KEYS ->
          !LiveFiles.named(shmFolder, "[0-9a-f]+").isEmpty()
              && damage(
                  oneOf(LiveFiles.named(shmFolder, "keys")),
                  file -> file.write(ByteBuffer.allocate((int) file.size()), 0));
      default -> throw new IllegalArgumentException(fault + " is not about files");
    };
  }

  private void flip(FileChannel file) throws IOException {
    long at = random.nextLong(file.size());
    ByteBuffer one = ByteBuffer.allocate(1);
    file.read(one, at);
    file.write(one.put(0, (byte) (one.get(0) ^ random.nextInt(1, 256))).rewind(), at);
  }

  /** Of the newest shuffle, which is the running job's. */
  private List<Path> oneOutput(String suffix) {
    List<Path> files = LiveFiles.named(localFolder, SHUFFLE_FILE.pattern());
    int newest = files.stream().mapToInt(FileFaults::shuffleOf).max().orElse(-1);
    return oneOf(
        files.stream()
            .filter(file -> shuffleOf(file) == newest && file.toString().endsWith(suffix))
            .toList());
  }

  private static int shuffleOf(Path file) {
    return Integer.parseInt(SHUFFLE_FILE.matcher(file.getFileName().toString()).replaceAll("$1"));
  }

  private List<Path> oneOf(List<Path> files) {
    return files.isEmpty() ? files : List.of(files.get(random.nextInt(files.size())));
  }

  private static boolean damage(List<Path> files, Damage damage) throws IOException {
    boolean done = false;
    for (Path path : files) {
      try (FileChannel file =
          FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
        damage.apply(file);
        done = true;
      } catch (NoSuchFileException e) {
        // Its executor has just freed it.
      }
    }
    return done;
  }

  private static boolean delete(List<Path> files) throws IOException {
    boolean done = false;
    for (Path file : files) {
      done |= Files.deleteIfExists(file);
    }
    return done;
  }
}
