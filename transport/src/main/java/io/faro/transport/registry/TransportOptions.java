package io.faro.transport.registry;

import io.faro.transport.verbs.VerbsOptions;
import java.nio.file.Path;

/** What the transports need to know in order to open. Each takes its own part. */
public record TransportOptions(Path shmFolder, VerbsOptions verbs, Sealing sealing) {
  public static final TransportOptions DEFAULTS =
      new TransportOptions(Path.of("/dev/shm"), VerbsOptions.DEFAULTS);

  public TransportOptions(Path shmFolder, VerbsOptions verbs) {
    this(shmFolder, verbs, Sealing.AUTO);
  }
}
