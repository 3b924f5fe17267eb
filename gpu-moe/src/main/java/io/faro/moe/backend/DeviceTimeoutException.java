package io.faro.moe.backend;

import java.io.IOException;

/** A stream's work did not end in time. While it runs, a call that frees memory would block. */
public final class DeviceTimeoutException extends IOException {
  private static final long serialVersionUID = 1;

  public final long stream;

  DeviceTimeoutException(long stream, String work, long timeoutMs) {
    super("The device did not finish " + work + " within " + timeoutMs + " ms");
    this.stream = stream;
  }
}
