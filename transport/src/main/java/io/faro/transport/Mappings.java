package io.faro.transport;

import java.io.EOFException;
import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Maps files, and unmaps them at once instead of at some later garbage collection. */
public final class Mappings {
  private static final MethodHandle CLEANER = findCleaner();

  private Mappings() {}

  /** The size of a file that is to be mapped whole. */
  public static int mappableSize(Path file) throws IOException {
    long size = Files.size(file);
    if (size == 0 || size > Integer.MAX_VALUE) {
      throw new IOException(file + " has " + size + " bytes; a region has 1 byte to under 2 GiB");
    }
    return (int) size;
  }

  /** Maps part of a file, which must exist already: mapping never makes a file longer. */
  public static ByteBuffer map(Path file, long offset, int length, boolean writable)
      throws IOException {
    // A mapping often serves other threads too, so the caller's interrupt should not spoil it.
    boolean interrupted = Thread.interrupted();
    try (FileChannel channel =
        writable
            ? FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)
            : FileChannel.open(file)) {
      if (channel.size() < offset + length) {
        throw new EOFException(
            file + " has " + channel.size() + " bytes, not " + (offset + length));
      }
      return channel.map(
          writable ? FileChannel.MapMode.READ_WRITE : FileChannel.MapMode.READ_ONLY,
          offset,
          length);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Frees a mapping or a direct buffer. Any later access to it crashes the JVM. */
  public static void free(ByteBuffer buffer) {
    if (buffer.isDirect()) {
      try {
        CLEANER.invokeExact(buffer);
      } catch (Throwable e) {
        throw new IllegalStateException("Cannot free a direct buffer", e);
      }
    }
  }

  private static MethodHandle findCleaner() {
    try {
      Class<?> unsafe = Class.forName("sun.misc.Unsafe");
      Field instance = unsafe.getDeclaredField("theUnsafe");
      instance.setAccessible(true);
      return MethodHandles.lookup()
          .findVirtual(unsafe, "invokeCleaner", MethodType.methodType(void.class, ByteBuffer.class))
          .bindTo(instance.get(null));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("Faro needs the jdk.unsupported module", e);
    }
  }
}
