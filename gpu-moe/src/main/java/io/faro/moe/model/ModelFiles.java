package io.faro.moe.model;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** The files of one checkpoint, by their plain names. Its text is where they are. */
public interface ModelFiles {
  /** Or -1 if there is no such file. */
  long size(String name) throws IOException;

  /** Fills what remains of {@code target}, or throws. */
  void read(String name, long offset, ByteBuffer target) throws IOException;

  record Local(Path folder) implements ModelFiles {
    @Override
    public long size(String name) throws IOException {
      return Files.isRegularFile(folder.resolve(name)) ? Files.size(folder.resolve(name)) : -1;
    }

    @Override
    public void read(String name, long offset, ByteBuffer target) throws IOException {
      try (FileChannel file = FileChannel.open(folder.resolve(name)).position(offset)) {
        while (target.hasRemaining()) {
          if (file.read(target) < 0) {
            throw new EOFException(folder.resolve(name) + " has become shorter");
          }
        }
      }
    }

    @Override
    public String toString() {
      return folder.toString();
    }
  }
}
