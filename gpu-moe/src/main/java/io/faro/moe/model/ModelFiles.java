package io.faro.moe.model;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** The files of one checkpoint, by their plain names. Its text is where they are. */
public interface ModelFiles {
  /** An open file. */
  interface Reader extends Closeable {
    /** Fills what remains of {@code target}, which is on the heap, or throws. */
    void read(long offset, ByteBuffer target) throws IOException;
  }

  boolean folderExists() throws IOException;

  /** Or -1 if there is no such file. */
  long size(String name) throws IOException;

  Reader open(String name) throws IOException;

  default void read(String name, long offset, ByteBuffer target) throws IOException {
    try (Reader file = open(name)) {
      file.read(offset, target);
    }
  }

  record Local(Path folder) implements ModelFiles {
    @Override
    public boolean folderExists() {
      return Files.isDirectory(folder);
    }

    @Override
    public long size(String name) throws IOException {
      return Files.isRegularFile(folder.resolve(name)) ? Files.size(folder.resolve(name)) : -1;
    }

    @Override
    public Reader open(String name) throws IOException {
      FileChannel file = FileChannel.open(folder.resolve(name));
      return new Reader() {
        @Override
        public void read(long offset, ByteBuffer target) throws IOException {
          file.position(offset);
          while (target.hasRemaining()) {
            if (file.read(target) < 0) {
              throw new EOFException(folder.resolve(name) + " has become shorter");
            }
          }
        }

        @Override
        public void close() throws IOException {
          file.close();
        }
      };
    }

    @Override
    public String toString() {
      return folder.toString();
    }
  }
}
