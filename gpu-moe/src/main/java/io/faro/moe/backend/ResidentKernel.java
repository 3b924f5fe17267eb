package io.faro.moe.backend;

/** A kernel that stays on the device and serves rings, on a stream of its own. Not thread-safe. */
public interface ResidentKernel extends AutoCloseable {
  /** Starts it behind any earlier launch. {@code ringAddress} is how kernels reach that memory. */
  void launch(long ringAddress);

  /**
   * Whether any launch has not finished.
   *
   * @throws IllegalStateException if the device has faulted
   */
  boolean isRunning();

  /** It must have been told to end. */
  @Override
  void close();
}
