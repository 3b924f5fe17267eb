package io.faro.moe.backend;

import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** Which device a barrier task's rank gets, in Java and in Python. */
public final class DeviceChoice {
  public static final int CPU = -1;

  private DeviceChoice() {}

  /**
   * The number of a GPU, or {@link #CPU}.
   *
   * @param backend the value of {@code spark.faro.moe.backend}
   * @param address of the GPU that Spark gave the task, or null
   * @param usableGpus of this host. Spark's local mode offers tasks none, so there the ranks take
   *     these in turn.
   */
  public static int of(
      String backend, @Nullable String address, boolean isLocal, int rank, IntSupplier usableGpus) {
    if (backend.equals("cpu")) {
      return CPU;
    } else if (address != null && address.matches("\\d{1,4}")) {
      return Integer.parseInt(address);
    } else if (address != null) {
      throw new IllegalStateException(
          "The task's GPU has the address '"
              + address
              + "'. Let the discovery script give CUDA's device numbers");
    } else if (!isLocal && backend.equals("cuda")) {
      throw new IllegalStateException(
          "spark.faro.moe.backend=cuda, but Spark gave this task no GPU. Set spark.executor.resource.gpu.amount and spark.task.resource.gpu.amount");
    }
    int gpus = isLocal ? usableGpus.getAsInt() : 0;
    return gpus == 0 && backend.equals("auto") ? CPU : rank % Math.max(1, gpus);
  }
}
