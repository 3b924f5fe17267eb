package io.faro.shuffle.fetch;

import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.peers.PeerConnection;
import io.faro.shuffle.protocol.Message;
import io.faro.transport.Futures;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a task's requests for WRITEs from one owner, and sends them as one. It runs on the task's
 * thread.
 */
final class RingBuilder {
  private final Counters counters;
  private List<Message.Pack> packs = new ArrayList<>();
  private CompletableFuture<Message.Written> written = new CompletableFuture<>();
  private @Nullable PeerConnection connection;
  private int weight;

  RingBuilder(Counters counters) {
    this.counters = counters;
  }

  /** Gives the number of the buffer's text, at some time after {@link #send}. */
  CompletableFuture<Long> add(PeerConnection to, Message.Pack pack) {
    // Index entries must not wait for data.
    if (!to.equals(connection)
        || weight + pack.weight() > Message.Ring.MAX_WEIGHT
        || packs.get(0).index() != pack.index()) {
      send();
    }
    connection = to;
    weight += pack.weight();
    int place = packs.size();
    packs.add(pack);
    return written.thenApply(reply -> reply.textNumbers()[place]);
  }

  void send() {
    if (connection != null) {
      CompletableFuture<Message.Written> waiting = written;
      var unused =
          connection
              .grant(new Message.Ring(packs), counters)
              .whenComplete((reply, failure) -> Futures.settle(waiting, reply, failure));
      packs = new ArrayList<>();
      written = new CompletableFuture<>();
      connection = null;
      weight = 0;
    }
  }
}
