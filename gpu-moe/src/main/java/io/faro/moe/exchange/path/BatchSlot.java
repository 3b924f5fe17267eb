package io.faro.moe.exchange.path;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.exchange.group.Group;
import io.faro.moe.exchange.group.MemoryPlan;
import io.faro.moe.exchange.group.PeerAccess;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** The buffers and the state of one batch in flight. */
public final class BatchSlot {
  public final long rows;
  public final long scales;
  public final long outputs;

  public final int number;
  public final KernelJob job;

  /** For the wire rows of each staged peer, in rising order of rank. */
  final List<KernelJob> inbound = new ArrayList<>();

  /** How many wire rows went to each staged peer. */
  final int[] outboundRows;

  public boolean inFlight;

  /** Whether the resident kernel dispatched the batch. */
  public boolean lowLatency;

  /** Whether a lone rank's dispatch sets the back end's mark between the layout and the rows. */
  public boolean markLayout;

  /** The stream that last worked on these buffers. */
  public long stream;

  /** Lays a rank's slots out in its memory, and tells each where its peers' buffers are. */
  public static List<BatchSlot> setUp(Group group, HostTable table) throws IOException {
    Backend backend = group.backend;
    backend.fill(
        group.memory() + group.plan.scratchStart,
        group.plan.scratchEnd - group.plan.scratchStart,
        (byte) 0,
        0);
    List<BatchSlot> slots = new ArrayList<>();
    for (int number = 0; number < group.shape.slots(); number++) {
      BatchSlot slot = new BatchSlot(group, number, table);
      ByteBuffer peers = table.bytes();
      slot.writePeers(group, peers);
      backend.copy(slot.job.peers, table.address(), peers.position(), 0);
      group.options.waitPolicy().await(backend, 0, "set-up");
      slots.add(slot);
    }
    return slots;
  }

  private BatchSlot(Group group, int number, HostTable table) {
    this.number = number;
    long memory = group.memory();
    MemoryPlan.Symmetric symmetric = group.plan.symmetric.get(number);
    MemoryPlan.Scratch scratch = group.plan.scratch.get(number);
    rows = memory + symmetric.rows();
    scales = memory + symmetric.scales();
    outputs = memory + symmetric.outputs();
    outboundRows = new int[group.bulkChannels.size()];
    job = new KernelJob(group.shape, group.options.rank(), !group.bulkChannels.isEmpty());
    job.routes = memory + scratch.routes();
    job.places = memory + scratch.places();
    job.chunkStarts = memory + scratch.chunkStarts();
    // With peers the host needs the counts at once, so the kernel writes them into its memory.
    job.counts = group.shape.ranks() > 1 ? table.addressOnDevice() : memory + scratch.counts();
    job.offsets = memory + scratch.offsets();
    job.bases = group.shape.ranks() == 1 ? job.offsets : memory + scratch.bases();
    job.peers = memory + scratch.peers();
    job.stamps = memory + scratch.stamps();
    job.fault = table.faultOnDevice();
    for (int i = 0; i < outboundRows.length; i++) {
      KernelJob theirs = new KernelJob(group.shape, group.options.rank(), true);
      theirs.routes = memory + scratch.inboundRoutes().get(i);
      theirs.peers = job.peers;
      theirs.bases = job.bases;
      inbound.add(theirs);
    }
  }

  private void writePeers(Group group, ByteBuffer out) {
    MemoryPlan.Symmetric symmetric = group.plan.symmetric.get(number);
    int staged = 0;
    for (PeerAccess link : group.peers) {
      out.putLong(link.memory() + symmetric.rows())
          .putLong(link.memory() + symmetric.scales())
          .putLong(link.memory() + symmetric.outputs());
      out.putLong(link.kind() == PeerAccess.Kind.STAGED ? group.ourTokens(staged++) : 0);
    }
  }

  /** Notes from all ranks' counts how many wire rows go to each staged peer, and come from it. */
  void expect(Group group, int[][] counts, int maxTokens) throws IOException {
    int staged = 0;
    for (int peer : group.bulkChannels.keySet()) {
      KernelJob theirs = inbound.get(staged);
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
