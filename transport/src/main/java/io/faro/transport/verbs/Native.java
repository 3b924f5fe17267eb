package io.faro.transport.verbs;

import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.impl.NatCmaIdPrivate;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Loads Faro's JNI library, which also serves DiSNI, and declares what DiSNI lacks. */
final class Native {
  private static final int EIO = 5;
  private static final int ENODEV = 19;
  private static boolean loaded;

  private Native() {}

  static synchronized void load() throws IOException {
    if (loaded) {
      return;
    }
    String arch = System.getProperty("os.arch").replace("amd64", "x86_64");
    try (InputStream library = Native.class.getResourceAsStream("libfaro-" + arch + ".so")) {
      if (library == null) {
        throw new IOException(
            "This jar has no native library for " + arch + "; build Faro on such a host");
      }
      Path folder = Files.createTempDirectory("faro-native-");
      Path file = folder.resolve("libfaro.so");
      try {
        Files.copy(library, file);
        System.load(file.toAbsolutePath().toString());
        loaded = true;
      } catch (UnsatisfiedLinkError e) {
        throw new IOException(
            "Cannot load the native library: %s. It needs libibverbs and librdmacm (apt-get install ibverbs-providers librdmacm1), and a java.io.tmpdir that is not mounted noexec"
                .formatted(e.getMessage()),
            e);
      } finally {
        Files.deleteIfExists(file);
        Files.delete(folder);
      }
    }
  }

  static long handle(RdmaCmId id) {
    return ((NatCmaIdPrivate) id).getObjId();
  }

  static boolean hasErrno(IOException failure, int errno) {
    return String.valueOf(failure.getMessage()).contains("(errno " + errno + ")");
  }

  static boolean meansDeviceIsGone(IOException failure) {
    return hasErrno(failure, EIO) || hasErrno(failure, ENODEV);
  }

  /** Page-aligned, zeroed memory that only {@link #free} gives back. */
  static native ByteBuffer allocate(int sizeBytes) throws IOException;

  static native void free(ByteBuffer memory);

  static native long addressOf(ByteBuffer memory);

  static native boolean awaitEvent(long channel, int timeoutMs);

  static native String eventName(int type);

  /** Of the event that this thread took last. */
  static native int lastEventStatus();

  /** The private data of the event that this thread took last, perhaps padded with zeros. */
  static native byte[] lastEventData();

  static native void reject(long id, byte[] privateData);

  static native int boundPort(long id);

  static native void setTrafficClass(long id, int trafficClass) throws IOException;

  /** Kernels before 5.1 keep their own. */
  static native void setAckTimeout(long id, int exponent);

  /** {@code address} has 4 or 16 bytes. DiSNI itself knows only IPv4. */
  static native void bind(long id, byte[] address, int port) throws IOException;

  static native void resolve(long id, byte[] address, int port, int timeoutMs) throws IOException;

  static native void connect(long id, byte[] privateData) throws IOException;

  static native void accept(long id, byte[] privateData) throws IOException;

  /** The same for all ids on one device, until that is removed. */
  static native long context(long id);

  static native int portNumber(long id);

  static native boolean isIwarp(long id);

  /** False also if the device has gone. */
  static native boolean isPortActive(long id);

  /**
   * Takes the asynchronous events of an id's device. Returns whether one says that the device or a
   * completion queue has failed.
   */
  static native boolean takeFatalEvents(long id);

  /**
   * Closes the kernel's side of an id's removed device, which nothing in this process may use any
   * more. librdmacm never closes a host's last device, and some drivers wait for that before they
   * finish its removal.
   */
  static native void releaseRemovedDevice(long id);

  /** Lets librdmacm close the removed devices on which no id is left. */
  static native void forgetRemovedDevices();

  static native @Nullable String deviceName(long id);

  /** The values that {@link DeviceLimits#of} reads. */
  static native long[] deviceLimits(long id) throws IOException;

  static native String statusName(int status);
}
