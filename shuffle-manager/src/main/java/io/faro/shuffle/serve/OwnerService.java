package io.faro.shuffle.serve;

import io.faro.shuffle.files.DamagedOutputException;
import io.faro.shuffle.files.MapOutput;
import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.peers.RpcDispatcher;
import io.faro.shuffle.protocol.IndexEntry;
import io.faro.shuffle.protocol.Message;
import io.faro.transport.Batch;
import io.faro.transport.BufferPool;
import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import io.faro.transport.Sealer;
import io.faro.transport.Transport;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * Answers peers' requests, off the transports' threads. Look-ups run on one thread, so that leases
 * are taken and given back in the order of asking, and they never wait for a disk. Whatever reads
 * one goes through a {@link FairQueue}.
 */
public final class OwnerService implements RpcDispatcher.Service {
  /** Looking it up takes longer than answering a small request. */
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  private final MapOutputs outputs;
  private final RegionCache regions;
  private final BufferPool packBuffers;
  private final long timeoutMs;
  private final Executor lookups;
  private final FairQueue queue;

  /**
   * The pool for packing is apart from the readers', or two executors could each wait for the
   * other.
   *
   * @param packers has a thread for each of those buffers
   */
  public OwnerService(
      MapOutputs outputs,
      RegionCache regions,
      BufferPool packBuffers,
      long timeoutMs,
      Executor lookups,
      Executor packers) {
    this.outputs = outputs;
    this.regions = regions;
    this.packBuffers = packBuffers;
    this.timeoutMs = timeoutMs;
    this.lookups = lookups;
    queue = new FairQueue(packBuffers.maxBuffers(), packers);
  }

  /** Works out a reply. Its argument gives the CPU time that this has taken so far. */
  private interface Answer {
    CompletableFuture<? extends Message.Reply> given(LongSupplier spent)
        throws IOException, InterruptedException;
  }

  @Override
  public void serve(
      Transport transport,
      Connection connection,
      Message.Request request,
      Consumer<Message.Reply> reply) {
    if (request instanceof Message.Lookup lookup) {
      lookups.execute(
          () -> answer(spent -> lookUp(transport, connection, lookup, spent), reply, () -> {}));
    } else if (request instanceof Message.Verify verify) {
      queue.add(
          connection,
          List.of(
              new FairQueue.Job(
                  diskOf(verify.shuffleId(), verify.mapId(), false),
                  turn -> answer(spent -> verify(verify, spent), reply, turn::end))));
    } else {
      List<Message.Pack> packs = ((Message.Ring) request).packs();
      RingReply whole = new RingReply(packs.size(), reply);
      List<FairQueue.Job> jobs = new ArrayList<>();
      for (Message.Pack pack : packs) {
        Consumer<Message.Reply> part = whole.part(jobs.size());
        jobs.add(
            new FairQueue.Job(
                disksOf(pack),
                turn ->
                    answer(
                        spent -> pack(transport, connection, pack, turn, spent), part, turn::end)));
      }
      queue.add(connection, jobs);
    }
  }

  private long disksOf(Message.Pack pack) {
    long disks = 0;
    for (long mapId : pack.mapIds()) {
      disks |= diskOf(pack.shuffleId(), mapId, pack.index());
    }
    return disks;
  }

  private long diskOf(int shuffleId, long mapId, boolean ofIndex) {
    return 1L << (outputs.diskOf(shuffleId, mapId, ofIndex) % Long.SIZE);
  }

  private static void answer(Answer answer, Consumer<Message.Reply> reply, Runnable afterwards) {
    long startNanos = THREADS.getCurrentThreadCpuTime();
    LongSupplier spent = () -> THREADS.getCurrentThreadCpuTime() - startNanos;
    CompletableFuture<? extends Message.Reply> answered;
    try {
      answered = answer.given(spent);
    } catch (IOException | InterruptedException | RuntimeException e) {
      answered =
          CompletableFuture.completedFuture(
              new Message.Refused(spent.getAsLong(), Message.Blame.OWNER, e.toString()));
    } catch (Error e) {
      afterwards.run();
      throw e;
    }
    // A failed WRITE closes the connection, which tells the reader.
    var unused = answered.thenAccept(reply).whenComplete((ignored, failure) -> afterwards.run());
  }

  private CompletableFuture<Message.Found> lookUp(
      Transport transport, Connection connection, Message.Lookup request, LongSupplier spent) {
    Message.Found found = regions.lookUp(transport, connection, request);
    return CompletableFuture.completedFuture(
        new Message.Found(
            spent.getAsLong(), found.generation(), found.leaseMs(), found.descriptors()));
  }

  private CompletableFuture<Message.Reply> verify(Message.Verify request, LongSupplier spent) {
    try {
      MapOutput output = outputs.open(MapOutputs.OWN, request.shuffleId(), request.mapId());
      output.verify(request.start(), output.offsets(request.start(), request.end()));
      return CompletableFuture.completedFuture(new Message.Verified(spent.getAsLong()));
    } catch (IOException e) {
      return refusal(e, spent);
    }
  }

  private static CompletableFuture<Message.Reply> refusal(IOException fault, LongSupplier spent) {
    return CompletableFuture.completedFuture(
        fault instanceof DamagedOutputException
            ? new Message.Refused(
                spent.getAsLong(), Message.Blame.DAMAGED_OUTPUT, String.valueOf(fault.getMessage()))
            : new Message.Refused(
                spent.getAsLong(), Message.Blame.UNREADABLE_OUTPUT, fault.toString()));
  }

  private CompletableFuture<Message.Reply> pack(
      Transport transport,
      Connection connection,
      Message.Pack request,
      FairQueue.Turn turn,
      LongSupplier spent)
      throws IOException, InterruptedException {
    int unit = request.index() ? IndexEntry.BYTES : 1;
    long total = 0;
    for (int length : request.lengths()) {
      total += (long) length * unit;
    }
    Sealer sealer = transport.sealer().orElse(null);
    int room = Math.min(request.target().sizeBytes(), packBuffers.bufferBytes());
    if (!connection.isOpen()) {
      throw new IOException("The reader has gone");
    } else if (total > (sealer == null ? room : Sealer.capacityOf(room))) {
      throw new IOException("The request's " + total + " bytes do not fit a buffer");
    }
    int bytes = (int) total;
    int wireBytes = transport.wireBytes(bytes);
    BufferPool.Buffer buffer = packBuffers.acquire(transport, timeoutMs);
    if (buffer == null) {
      throw new DeadlineException("The wait for a buffer to pack in");
    }
    CompletableFuture<Void> written = null;
    try {
      ByteBuffer memory = buffer.region().memory();
      ByteBuffer text = memory.slice(wireBytes - bytes, bytes);
      fill(request, text, turn);
      turn.leaveDisks();
      long number = sealer == null ? 0 : sealer.seal(text::get, bytes, memory, 0);
      Batch batch = new Batch(buffer.region());
      batch.add(0, request.target(), 0, wireBytes);
      written = connection.write(batch, Deadline.afterMs(timeoutMs));
      Message.Written done = new Message.Written(spent.getAsLong(), new long[] {number});
      return written
          .whenComplete((ignored, failure) -> buffer.release())
          .thenApply(ignored -> done);
    } catch (IOException e) {
      return refusal(e, spent);
    } finally {
      if (written == null) {
        buffer.release();
      }
    }
  }

  private void fill(Message.Pack request, ByteBuffer out, FairQueue.Turn turn) throws IOException {
    int at = 0;
    for (int i = 0; i < request.mapIds().length; i++) {
      long mapId = request.mapIds()[i];
      int length = request.lengths()[i];
      turn.read(diskOf(request.shuffleId(), mapId, request.index()));
      MapOutput output = outputs.open(MapOutputs.OWN, request.shuffleId(), mapId);
      if (request.index()) {
        long identity = IndexEntry.identity(request.shuffleId(), mapId, IndexEntry.PACKED);
        IndexEntries.write(output, identity, request.starts()[i], length, out, at);
        at += length * IndexEntry.BYTES;
      } else {
        try (MapOutput.DataReader reader = output.new DataReader()) {
          reader.copy(request.starts()[i], out, at, length);
        }
        at += length;
      }
    }
  }
}
