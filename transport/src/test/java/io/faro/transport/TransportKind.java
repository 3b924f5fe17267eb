package io.faro.transport;

import io.faro.transport.shm.ShmTransport;
import io.faro.transport.verbs.VerbsOptions;
import io.faro.transport.verbs.VerbsTransport;
import java.io.IOException;
import java.nio.file.Path;

/** The real transports, as tests and their child processes open them. */
public enum TransportKind {
  SHM,
  VERBS;

  public Transport open(String secret, Budget budget, Receiver receiver) throws IOException {
    return this == SHM
        ? ShmTransport.open(Path.of("/dev/shm"), new Secret(secret), budget, receiver)
        : VerbsTransport.open(VerbsOptions.DEFAULTS, new Secret(secret), budget, receiver);
  }
}
