package io.faro.moe.cuda;

import static java.util.Objects.requireNonNull;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import jcuda.NativePointerObject;
import jcuda.driver.*;

/** Loads JCuda, and converts between its handles and plain numbers. */
public final class CudaDriver {
  private static final Field HANDLE = field(NativePointerObject.class, "nativePointer");
  private static final Field IPC_BYTES = field(CUipcMemHandle.class, "reserved");

  private static boolean unpacked;

  private CudaDriver() {}

  /** Throws with the cause and the fix if this host cannot run CUDA. */
  static synchronized void load() {
    int status;
    try {
      if (!unpacked) {
        unpackPrivately();
        unpacked = true;
      }
      status = JCudaDriver.cuInit(0);
    } catch (IOException | LinkageError e) {
      throw new IllegalStateException(
          "Cannot load CUDA. It needs Linux on x86-64, NVIDIA's driver (libcuda.so.1), and a java.io.tmpdir that allows execution. Provide those, or use the CPU back end",
          e);
    }
    if (status != CUresult.CUDA_SUCCESS) {
      throw new IllegalStateException(
          "Cannot start CUDA: "
              + CUresult.stringFor(status)
              + ". Check that nvidia-smi shows a GPU and CUDA_VISIBLE_DEVICES allows it, or use the CPU back end");
    }
  }

  /**
   * JCuda unpacks its library to one fixed name in java.io.tmpdir with no lock, so processes that
   * start together would load each other's half-written files. For that moment, this process has a
   * folder of its own.
   */
  private static void unpackPrivately() throws IOException {
    String shared = System.getProperty("java.io.tmpdir");
    File folder = Files.createTempDirectory(Path.of(shared), "faro-jcuda").toFile();
    System.setProperty("java.io.tmpdir", folder.getPath());
    try {
      JCudaDriver.setExceptionsEnabled(false);
    } finally {
      System.setProperty("java.io.tmpdir", shared);
      for (File library : requireNonNull(folder.listFiles((dir, name) -> name.contains("JCuda")))) {
        library.delete();
      }
      folder.delete();
    }
  }

  public static void check(int status) {
    if (status != CUresult.CUDA_SUCCESS) {
      throw new IllegalStateException("CUDA failed: " + CUresult.stringFor(status));
    }
  }

  static CUdeviceptr pointer(long address) {
    return withHandle(new CUdeviceptr(), address);
  }

  public static CUstream stream(long handle) {
    return withHandle(new CUstream(), handle);
  }

  private static <T extends NativePointerObject> T withHandle(T object, long handle) {
    try {
      HANDLE.setLong(object, handle);
      return object;
    } catch (IllegalAccessException e) {
      throw unsupported(e);
    }
  }

  static long handleOf(NativePointerObject object) {
    try {
      return HANDLE.getLong(object);
    } catch (IllegalAccessException e) {
      throw unsupported(e);
    }
  }

  /** The handle's own array. */
  static byte[] bytesOf(CUipcMemHandle handle) {
    try {
      return (byte[]) IPC_BYTES.get(handle);
    } catch (IllegalAccessException e) {
      throw unsupported(e);
    }
  }

  private static Field field(Class<?> type, String name) {
    try {
      Field field = type.getDeclaredField(name);
      field.setAccessible(true);
      return field;
    } catch (NoSuchFieldException e) {
      throw unsupported(e);
    }
  }

  private static IllegalStateException unsupported(Exception cause) {
    return new IllegalStateException(
        "Another version of JCuda is on the class path; Faro needs 12.6.0", cause);
  }
}
