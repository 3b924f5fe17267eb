package io.faro.moe.exchange.group;

import io.faro.transport.Receiver;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import java.util.List;
import java.util.Optional;

/** Where a rank gets its transports and their secret. By default it opens its own. */
public interface TransportSource {
  TransportSource OWN = new TransportSource() {};

  /** Transports that this process has already, and whose secret the other ranks have too. */
  interface Shared {
    /** The most that all ranks in this process may register. */
    long maxPinnedBytes();

    /** Closing them frees only this rank's part. */
    List<Transport> open(Receiver receiver);
  }

  /** They are used only if every rank has them. */
  default Optional<Shared> shared() {
    return Optional.empty();
  }

  /** The secret of a group's own transports, from the token that rank 0 has drawn. */
  default Secret secretFrom(String token) {
    return new Secret(token);
  }
}
