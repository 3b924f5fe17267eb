package io.faro.transport.verbs;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.SVCPostSend;
import io.faro.transport.Batch;
import io.faro.transport.Deadline;
import io.faro.transport.RemoteRegion;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Feeds operations to a queue pair in order, never more requests than it has room for, and never
 * more messages than the peer has. A reliable queue pair completes in order, so each signalled
 * completion is the oldest chain's. Not thread-safe: its connection holds the lock.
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

  /**
   * @param completes the operation that ends with this chain, if any
   */
  private record Posted(int requests, @Nullable Operation completes, boolean readsKeys) {}

  private final WorkChains chains;
  private final ProtectionDomain domain;
  private final VerbsRegion buffer;
  private final int bufferKey;
  private final long id;
  private final int maxTransferBytes;
  private final int longestChain;
  private final MessageCredits credits = new MessageCredits();
  private final ArrayDeque<Operation> waiting = new ArrayDeque<>();
  private final ArrayDeque<Posted> posted = new ArrayDeque<>();
  private @Nullable PeerKeys keys;
  private long[] keysBeingRead = {};
  private int room;
  private int freeSlots = ConnectionBuffer.SEND_SLOTS;
  private int nextSlot;

  SendQueue(WorkChains chains, VerbsDevice device, VerbsRegion buffer, long id) throws IOException {
    this.chains = chains;
    this.buffer = buffer;
    this.id = id;
    domain = device.domain();
    bufferKey = buffer.localKey(domain);
    maxTransferBytes = device.limits().maxTransferBytes();
    room = device.limits().sendDepth();
    longestChain = Integer.highestOneBit(Math.min(WorkChains.LONGEST, room / 2));
  }

  /** Call it before the first transfer. */
  void findKeysAt(DeviceKeys.Location table) {
    keys = new PeerKeys(table);
  }

  void add(Operation operation) throws IOException {
    waiting.add(operation);
    post();
  }

  void onMessage(int returnedCredits) throws IOException {
    credits.onMessage(returnedCredits);
    post();
  }

  /** Takes back the oldest chain's room. Returns its operation if that is now complete. */
  @Nullable Operation onCompletion() throws IOException {
    Posted chain = posted.remove();
    room += chain.requests();
    if (chain.readsKeys()) {
      for (int i = 0; i < keysBeingRead.length; i++) {
        long key = keysBeingRead[i];
        requireNonNull(keys).learn(key, DeviceKeys.rkeyIn(buffer.memory(), keyEntry(i), key));
      }
      keysBeingRead = new long[0];
    }
    Operation complete = chain.completes();
    freeSlots += complete == null || complete.message == null ? 0 : 1;
    return complete;
  }

  void post() throws IOException {
    Operation first = waiting.peek();
    boolean messageGoesNext = first != null && first.message != null && canSendMessage();
    if (credits.areDue() && room > 0 && !messageGoesNext) {
      int returned = credits.spend();
      send(ConnectionBuffer.bareHeader(returned), returned, 0, null);
    }
    while (!waiting.isEmpty() && postPartOf(waiting.element())) {
      if (waiting.element() == posted.getLast().completes()) {
        waiting.remove();
      }
    }
  }

  /** Returns false if it has to wait. */
  private boolean postPartOf(Operation operation) throws IOException {
    if (operation.batch != null) {
      return keysBeingRead.length == 0 && postTransfer(operation, operation.batch);
    } else if (!canSendMessage()) {
      return false;
    }
    byte[] message = requireNonNull(operation.message);
    int offset = ConnectionBuffer.sendSlot(nextSlot);
    nextSlot = (nextSlot + 1) % ConnectionBuffer.SEND_SLOTS;
    freeSlots--;
    buffer.memory().put(offset + ConnectionBuffer.HEADER_BYTES, message);
    send(offset, credits.spend(), message.length, operation);
    return true;
  }

  private boolean canSendMessage() {
    return room > 0 && freeSlots > 0 && credits.allowsAMessage();
  }

  private void send(int offset, int returnedCredits, int bytes, @Nullable Operation completes)
      throws IOException {
    buffer.memory().putInt(offset, returnedCredits);
    SVCPostSend chain = chains.chain(IbvSendWR.IBV_WR_SEND, 1, id);
    WorkChains.setLocal(
        chain.getWrMod(0),
        buffer.address() + offset,
        ConnectionBuffer.HEADER_BYTES + bytes,
        bufferKey);
    execute(chain, new Posted(1, completes, false));
  }

  private boolean postTransfer(Operation operation, Batch batch) throws IOException {
    int requests =
        Integer.highestOneBit(
            Math.min(longestChain, Math.max(1, batch.size() - operation.nextCopy)));
    PeerKeys known = requireNonNull(keys);
    if (requests > room) {
      return false;
    } else if (operation.nextCopy == batch.size()) {
      confirmWrites(operation, known.table());
      return true;
    }
    for (int copy = operation.nextCopy; copy < operation.nextCopy + requests; copy++) {
      if (!known.knows(batch.remote(copy).key())) {
        readKeys(batch, operation.nextCopy, requests, known.table());
        return true;
      }
    }
    postCopies(operation, batch, requests, known);
    return true;
  }

  private void postCopies(Operation operation, Batch batch, int requests, PeerKeys known)
      throws IOException {
    VerbsRegion local = (VerbsRegion) batch.local();
    int localKey = local.localKey(domain);
    SVCPostSend chain = chains.chain(operation.opcode, requests, id);
    for (int i = 0; i < requests; i++) {
      int copy = operation.nextCopy;
      int skip = operation.postedOfCopy;
      int length = Math.min(batch.length(copy) - skip, maxTransferBytes);
      RemoteRegion remote = batch.remote(copy);
      SVCPostSend.SendWRMod request = chain.getWrMod(i);
      WorkChains.setLocal(
          request, local.address() + batch.localOffset(copy) + skip, length, localKey);
      WorkChains.setRemote(
          request, remote.address() + batch.remoteOffset(copy) + skip, known.rkeyOf(remote.key()));
      operation.postedOfCopy += length;
      if (operation.postedOfCopy == batch.length(copy)) {
        operation.nextCopy++;
        operation.postedOfCopy = 0;
      }
    }
    boolean unconfirmed = domain.isIwarp() && operation.opcode == IbvSendWR.IBV_WR_RDMA_WRITE;
    execute(
        chain,
        new Posted(
            requests,
            operation.nextCopy == batch.size() && !unconfirmed ? operation : null,
            false));
  }

  /** On iWARP, a WRITE completes before the peer has it. A READ behind it waits for that. */
  private void confirmWrites(Operation operation, DeviceKeys.Location table) throws IOException {
    SVCPostSend chain = chains.chain(IbvSendWR.IBV_WR_RDMA_READ, 1, id);
    WorkChains.setLocal(
        chain.getWrMod(0), buffer.address() + ConnectionBuffer.UNUSED_AT, 1, bufferKey);
    WorkChains.setRemote(chain.getWrMod(0), table.address(), table.rkey());
    execute(chain, new Posted(1, operation, false));
  }

  private void readKeys(Batch batch, int first, int count, DeviceKeys.Location table)
      throws IOException {
    keysBeingRead =
        IntStream.range(first, first + count).mapToLong(copy -> batch.remote(copy).key()).toArray();
    SVCPostSend chain = chains.chain(IbvSendWR.IBV_WR_RDMA_READ, count, id);
    for (int i = 0; i < count; i++) {
      WorkChains.setLocal(
          chain.getWrMod(i), buffer.address() + keyEntry(i), DeviceKeys.ENTRY_BYTES, bufferKey);
      WorkChains.setRemote(chain.getWrMod(i), table.addressOfEntry(keysBeingRead[i]), table.rkey());
    }
    execute(chain, new Posted(count, null, true));
  }

  private static int keyEntry(int index) {
    return ConnectionBuffer.KEYS_AT + index * DeviceKeys.ENTRY_BYTES;
  }

  private void execute(SVCPostSend chain, Posted entry) throws IOException {
    chain.execute();
    room -= entry.requests();
    posted.add(entry);
  }

  boolean isOverdue() {
    return unfinished().anyMatch(operation -> operation.deadline.hasPassed());
  }

  Stream<Operation> unfinished() {
    return Stream.concat(
        posted.stream().map(Posted::completes).filter(Objects::nonNull), waiting.stream());
  }
}
