package io.faro.moe.exchange;

import io.faro.moe.backend.Job;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** The buffers and the state of one batch in flight. */
public final class Slot {
  public final long rows;
  public final long scales;
  public final long outputs;

  final int number;
  final Job job;

  /** For the wire rows of each staged peer, in rising order of rank. */
  final List<Job> inbound = new ArrayList<>();

  /** How many wire rows went to each staged peer. */
  final int[] outboundRows;

  boolean inFlight;

  /** Whether the resident kernel dispatched the batch. */
  boolean lowLatency;

  /** The stream that last worked on these buffers. */
  long stream;

  Slot(Group group, int number, long faultAddress) {
    this.number = number;
    long memory = group.memory();
    MemoryPlan.Symmetric symmetric = group.plan.symmetric.get(number);
    MemoryPlan.Scratch scratch = group.plan.scratch.get(number);
    rows = memory + symmetric.rows();
    scales = memory + symmetric.scales();
    outputs = memory + symmetric.outputs();
    outboundRows = new int[group.lanes.size()];
    job = new Job(group.shape, group.wiring.rank(), !group.lanes.isEmpty());
    job.routes = memory + scratch.routes();
    job.places = memory + scratch.places();
    job.chunkStarts = memory + scratch.chunkStarts();
    job.counts = memory + scratch.counts();
    job.offsets = memory + scratch.offsets();
    job.bases = group.shape.ranks() == 1 ? job.offsets : memory + scratch.bases();
    job.peers = memory + scratch.peers();
    job.stamps = memory + scratch.stamps();
    job.fault = faultAddress;
    for (int i = 0; i < outboundRows.length; i++) {
      Job theirs = new Job(group.shape, group.wiring.rank(), true);
      theirs.routes = memory + scratch.inboundRoutes().get(i);
      theirs.peers = job.peers;
      theirs.bases = job.bases;
      inbound.add(theirs);
    }
  }

  void writePeers(Group group, ByteBuffer out) {
    MemoryPlan.Symmetric symmetric = group.plan.symmetric.get(number);
    int staged = 0;
    for (Link link : group.links) {
      out.putLong(link.memory() + symmetric.rows())
          .putLong(link.memory() + symmetric.scales())
          .putLong(link.memory() + symmetric.outputs());
      out.putLong(link.kind() == Link.Kind.STAGED ? group.ourTokens(staged++) : 0);
    }
  }

  /** Notes from all ranks' counts how many wire rows go to each staged peer, and come from it. */
  void expect(Group group, int[][] counts, int maxTokens) throws IOException {
    int staged = 0;
    for (int peer : group.lanes.keySet()) {
      Job theirs = inbound.get(staged);
      theirs.count = counts[peer][group.shape.experts() + job.rank];
      if (theirs.count < 0 || theirs.count > maxTokens) {
        throw new IOException("Rank " + peer + " announces " + theirs.count + " tokens");
      }
      theirs.tokens = group.memory() + group.plan.staging.get(staged).theirTokens();
      theirs.output = theirs.tokens;
      outboundRows[staged++] = counts[job.rank][group.shape.experts() + peer];
    }
  }

  public boolean isLowLatency() {
    return lowLatency;
  }

  public long offsets() {
    return job.offsets;
  }

  public int tokens() {
    return job.count;
  }

  public boolean isInFlight() {
    return inFlight;
  }
}
