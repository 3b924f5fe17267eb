package io.faro.transport;

import io.faro.transport.registry.TransportOptions;
import io.faro.transport.registry.TransportType;
import java.io.IOException;

/** The real transports, as tests and their child processes open them. */
public enum TransportKind {
  SHM,
  VERBS;

  public Transport open(String secret, Budget budget, Receiver receiver) throws IOException {
    return TransportType.valueOf(name())
        .open(TransportOptions.DEFAULTS, new Secret(secret), budget, receiver);
  }
}
