package io.faro.shuffle.fetch;

import io.faro.shuffle.peers.Lease;
import io.faro.shuffle.peers.PeerConnection;

/** How a {@link Transfer} travels. It is immutable. */
sealed interface Route {
  PeerConnection connection();

  /** The reader READs the owner's regions, which these descriptors name. */
  record Read(Lease.View descriptors) implements Route {
    @Override
    public PeerConnection connection() {
      return descriptors.connection();
    }
  }

  /** The reader asks the owner to pack the bytes and WRITE them. */
  record Write(PeerConnection connection) implements Route {}
}
