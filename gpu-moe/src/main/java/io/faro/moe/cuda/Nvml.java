package io.faro.moe.cuda;

import com.sun.jna.NativeLibrary;
import org.slf4j.LoggerFactory;

/** Asks the driver's management library who else uses a GPU. */
final class Nvml {
  private static final int SUCCESS = 0;
  private static final int INSUFFICIENT_SIZE = 7;

  private Nvml() {}

  /** The processes that compute on the GPU with this hexadecimal UUID, or 0 if unknown. */
  static synchronized int processesOn(String identity) {
    try {
      NativeLibrary library = NativeLibrary.getInstance("libnvidia-ml.so.1");
      if (call(library, "nvmlInit_v2") != SUCCESS) {
        return 0;
      }
      try {
        String uuid = identity.replaceFirst("(.{8})(.{4})(.{4})(.{4})", "GPU-$1-$2-$3-$4-");
        long[] device = {0};
        int[] count = {0};
        return call(library, "nvmlDeviceGetHandleByUUID", uuid, device) == SUCCESS
                && call(library, "nvmlDeviceGetComputeRunningProcesses_v3", device[0], count, 0L)
                    == INSUFFICIENT_SIZE
            ? count[0]
            : 0;
      } finally {
        call(library, "nvmlShutdown");
      }
    } catch (UnsatisfiedLinkError e) {
      LoggerFactory.getLogger(Nvml.class).debug("Cannot see a GPU's other processes", e);
      return 0;
    }
  }

  private static int call(NativeLibrary library, String function, Object... arguments) {
    return library.getFunction(function).invokeInt(arguments);
  }
}
