package io.faro.moe.exchange.group;

import io.faro.moe.backend.WaitPolicy;
import io.faro.transport.registry.TransportOptions;
import java.io.IOException;
import java.util.List;

/**
 * How a rank may reach its peers.
 *
 * @param allGather gives every rank's text, by rank
 */
public record ExchangeOptions(
    int rank,
    AllGather allGather,
    WaitPolicy waitPolicy,
    boolean transportOnly,
    ResidentPolicy residency,
    List<String> transports,
    TransportOptions transportOptions,
    TransportSource transportSource) {
  public interface AllGather {
    List<String> of(String mine) throws IOException;
  }
}
