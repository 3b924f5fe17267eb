package io.faro.transport.verbs;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.SVCPostSend;
import io.faro.transport.Batch;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.verbs.ProtectionDomain.VerbsRegion;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Feeds operations to a queue pair in order, never more requests than it has room for. A reliable
 * queue pair completes in order, so each signalled completion is the oldest chain's. Not
 * thread-safe: its connection holds the lock.
 */
final class SendQueue {
  /** A read, a write or a message, and how far it has been posted. */
  static final class Operation {
    final CompletableFuture<Void> done = new CompletableFuture<>();
    private final int opcode;
    private final @Nullable Batch batch;
    private final byte @Nullable [] message;
    private final Deadline deadline;
    private int nextCopy;
    private int postedOfCopy;

    Operation(int opcode, @Nullable Batch batch, byte @Nullable [] message, Deadline deadline) {
      this.opcode = opcode;
      this.batch = batch;
      this.message = message;
      this.deadline = deadline;
    }
  }

  private record Posted(Operation operation, int requests, boolean isLast) {}

  private final WorkChains chains;
  private final VerbsRegion slots;
  private final long id;
  private final int maxTransferBytes;
  private final int longestChain;
  private final ArrayDeque<Operation> waiting = new ArrayDeque<>();
  private final ArrayDeque<Posted> posted = new ArrayDeque<>();
  private int credits;
  private int freeSlots = DeviceLimits.MESSAGE_SLOTS;
  private int nextSlot;

  /** Messages are sent from the first {@link DeviceLimits#MESSAGE_SLOTS} of {@code slots}. */
  SendQueue(WorkChains chains, VerbsRegion slots, long id, DeviceLimits limits) {
    this.chains = chains;
    this.slots = slots;
    this.id = id;
    maxTransferBytes = limits.maxTransferBytes();
    credits = limits.sendDepth();
    longestChain = Math.min(WorkChains.LONGEST, credits / 2);
  }

  void add(Operation operation) throws IOException {
    waiting.add(operation);
    post();
  }

  /** Takes back the oldest chain's credits. Returns its operation if that is now complete. */
  @Nullable Operation onCompletion() {
    Posted chain = posted.remove();
    credits += chain.requests();
    freeSlots += chain.operation().message == null ? 0 : 1;
    return chain.isLast() ? chain.operation() : null;
  }

  void post() throws IOException {
    for (Operation next = waiting.peek(); next != null; next = waiting.peek()) {
      int requests =
          next.batch == null
              ? postMessage(requireNonNull(next.message))
              : postChain(next, next.batch);
      if (requests == 0) {
        return;
      }
      credits -= requests;
      boolean isLast = next.batch == null || next.nextCopy == next.batch.size();
      posted.add(new Posted(next, requests, isLast));
      if (isLast) {
        waiting.remove();
      }
    }
  }

  private int postMessage(byte[] message) throws IOException {
    if (credits == 0 || freeSlots == 0) {
      return 0;
    }
    int offset = nextSlot * Connection.MAX_MESSAGE_BYTES;
    nextSlot = (nextSlot + 1) % DeviceLimits.MESSAGE_SLOTS;
    freeSlots--;
    slots.memory().put(offset, message);
    SVCPostSend chain = chains.chain(IbvSendWR.IBV_WR_SEND, 1, id);
    WorkChains.setLocal(
        chain.getWrMod(0), slots.address() + offset, message.length, slots.localKey());
    chain.execute();
    return 1;
  }

  private int postChain(Operation operation, Batch batch) throws IOException {
    int requests = Integer.highestOneBit(Math.min(longestChain, batch.size() - operation.nextCopy));
    if (requests > credits) {
      return 0;
    }
    VerbsRegion local = (VerbsRegion) batch.local();
    SVCPostSend chain = chains.chain(operation.opcode, requests, id);
    for (int i = 0; i < requests; i++) {
      int copy = operation.nextCopy;
      int skip = operation.postedOfCopy;
      int length = Math.min(batch.length(copy) - skip, maxTransferBytes);
      SVCPostSend.SendWRMod request = chain.getWrMod(i);
      WorkChains.setLocal(
          request, local.address() + batch.localOffset(copy) + skip, length, local.localKey());
      request
          .getRdmaMod()
          .setRemote_addr(batch.remote(copy).address() + batch.remoteOffset(copy) + skip);
      request.getRdmaMod().setRkey((int) batch.remote(copy).key());
      operation.postedOfCopy += length;
      if (operation.postedOfCopy == batch.length(copy)) {
        operation.nextCopy++;
        operation.postedOfCopy = 0;
      }
    }
    chain.execute();
    return requests;
  }

  boolean isOverdue() {
    return unfinished().anyMatch(operation -> operation.deadline.hasPassed());
  }

  /** An operation that is partly posted may come more than once. */
  Stream<Operation> unfinished() {
    return Stream.concat(posted.stream().map(Posted::operation), waiting.stream());
  }
}
