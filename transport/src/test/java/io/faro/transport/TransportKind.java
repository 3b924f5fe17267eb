package io.faro.transport;

import io.faro.transport.registry.Sealing;
import io.faro.transport.registry.TransportOptions;
import io.faro.transport.registry.TransportType;
import java.io.IOException;

/** The real transports, as tests and their child processes open them. */
public enum TransportKind {
  SHM,
  SEALED_SHM,
  VERBS;

  public Transport open(String secret, Budget budget, Receiver receiver) throws IOException {
    TransportOptions defaults = TransportOptions.DEFAULTS;
    return (this == VERBS ? TransportType.VERBS : TransportType.SHM)
        .open(
            this == SEALED_SHM
                ? new TransportOptions(defaults.shmFolder(), defaults.verbs(), Sealing.ALWAYS)
                : defaults,
            new Secret(secret),
            budget,
            receiver);
  }
}
