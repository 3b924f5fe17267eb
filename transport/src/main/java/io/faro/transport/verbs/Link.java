package io.faro.transport.verbs;

import com.ibm.disni.verbs.RdmaCmId;
import io.faro.transport.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * One rdma_cm id that connects or accepts, and the connection that it becomes. The channel's lock
 * guards it.
 */
final class Link {
  /**
   * What an id that connects is for. {@code answer} is null in the first step of the {@link
   * Handshake}.
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record Attempt(Dial dial, Routes.Route route, byte[] nonce, byte @Nullable [] answer) {}

  final RdmaCmId id;
  final Listener local;
  final Deadline openBy;

  /** Null on the accepting side. */
  final @Nullable Attempt attempt;

  @Nullable VerbsConnection connection;
  boolean established;

  Link(RdmaCmId id, Listener local, Deadline openBy, @Nullable Attempt attempt) {
    this.id = id;
    this.local = local;
    this.openBy = openBy;
    this.attempt = attempt;
  }

  int timeoutMs() {
    return (int) Math.max(1, Math.min(openBy.remainingMs(), 30_000));
  }
}
