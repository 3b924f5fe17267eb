package io.faro.moe.exchange.path;

import java.io.IOException;

/**
 * One way to run the steps of a round. Between the steps, the round calls a collective, after which
 * every rank has finished the step before. The rank's one thread calls it.
 */
public interface RoundPath {
  /** All of a lone rank's dispatch. */
  void dispatchAlone(BatchSlot slot, long stream) throws IOException;

  /** Counts the batch's entries for each expert, into the {@link HostTable}. */
  void count(BatchSlot slot, long stream) throws IOException;

  /** Sends the rows to the places now in the {@link HostTable}. {@code counts} are by rank. */
  void sendRows(BatchSlot slot, int[][] counts, long stream) throws IOException;

  /** Puts the rows of staged peers into their places, unless {@link #sendRows} has. */
  void receiveRows(BatchSlot slot) throws IOException;

  /** Waits for the experts, and sums their outputs for each staged peer. */
  void sumForPeers(BatchSlot slot, long stream) throws IOException;

  /** Gives each of this rank's tokens its weighted sum. For a lone rank, this is all of combine. */
  void gather(BatchSlot slot, long stream) throws IOException;

  /** What this path has sent by transport WRITE. */
  long sentBytes();
}
