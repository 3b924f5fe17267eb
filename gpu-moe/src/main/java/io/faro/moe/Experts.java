package io.faro.moe;

import java.io.IOException;
import java.io.Serializable;

/** One rank's experts. */
public interface Experts extends AutoCloseable {
  /**
   * Makes a rank's experts, once, where that rank runs. {@link MoeConfig#firstExpert} says which
   * they are.
   */
  interface Factory extends Serializable {
    Experts open(MoeContext context) throws IOException;
  }

  /** Turns the batch's rows into its outputs, on {@code stream} or before it returns. */
  void runExperts(Dispatched batch, DeviceStream stream) throws IOException;

  @Override
  default void close() throws IOException {}
}
