package io.faro.moe.exchange;

import io.faro.moe.backend.Patience;
import io.faro.transport.verbs.VerbsOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * How a rank may reach its peers.
 *
 * @param allGather gives every rank's text, by rank
 * @param oneHostBecause why no row may leave this host, or empty
 */
public record Wiring(
    int rank,
    AllGather allGather,
    Patience patience,
    boolean transportOnly,
    Residency residency,
    List<String> transports,
    Path shmFolder,
    VerbsOptions verbs,
    String oneHostBecause) {
  public interface AllGather {
    List<String> of(String mine) throws IOException;
  }
}
