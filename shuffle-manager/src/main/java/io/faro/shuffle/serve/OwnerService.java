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
import io.faro.transport.Threads;
import io.faro.transport.Transport;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * Answers peers' requests, off the transports' threads. Look-ups run on one thread, so that leases
 * are taken and given back in the order of asking.
 */
public final class OwnerService implements RpcDispatcher.Service, AutoCloseable {
  private final MapOutputs outputs;
  private final RegionCache regions;
  private final BufferPool packBuffers;
  private final long timeoutMs;
  private final ExecutorService lookups = Threads.pool("faro-lookup", 1);
  private final ExecutorService packers =
      Threads.pool(
          "faro-pack", Math.max(1, Math.min(8, Runtime.getRuntime().availableProcessors() / 2)));

  /**
   * The pool for packing is apart from the readers', or two executors could each wait for the
   * other.
   */
  public OwnerService(
      MapOutputs outputs, RegionCache regions, BufferPool packBuffers, long timeoutMs) {
    this.outputs = outputs;
    this.regions = regions;
    this.packBuffers = packBuffers;
    this.timeoutMs = timeoutMs;
  }

  @Override
  public void serve(
      Transport transport,
      Connection connection,
      Message.Request request,
      Consumer<Message.Reply> reply) {
    (request instanceof Message.Lookup ? lookups : packers)
        .execute(
            () -> {
              long startNanos = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
              LongSupplier spent =
                  () -> ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - startNanos;
              try {
                if (request instanceof Message.Lookup lookup) {
                  Message.Found found = regions.lookUp(transport, connection, lookup);
                  reply.accept(
                      new Message.Found(
                          spent.getAsLong(),
                          found.generation(),
                          found.leaseMs(),
                          found.descriptors()));
                } else if (request instanceof Message.Verify verify) {
                  reply.accept(verify(verify, spent));
                } else if (connection.isOpen()) {
                  pack(transport, connection, (Message.Pack) request, reply, spent);
                }
              } catch (IOException | InterruptedException | RuntimeException e) {
                reply.accept(
                    new Message.Refused(spent.getAsLong(), Message.Blame.OWNER, e.toString()));
              }
            });
  }

  private Message.Reply verify(Message.Verify request, LongSupplier spent) {
    try {
      MapOutput output = outputs.open(MapOutputs.OWN, request.shuffleId(), request.mapId());
      output.verify(request.start(), output.offsets(request.start(), request.end()));
      return new Message.Verified(spent.getAsLong());
    } catch (IOException e) {
      return refusal(e, spent);
    }
  }

  private static Message.Refused refusal(IOException fault, LongSupplier spent) {
    return fault instanceof DamagedOutputException
        ? new Message.Refused(
            spent.getAsLong(), Message.Blame.DAMAGED_OUTPUT, String.valueOf(fault.getMessage()))
        : new Message.Refused(spent.getAsLong(), Message.Blame.UNREADABLE_OUTPUT, fault.toString());
  }

  private void pack(
      Transport transport,
      Connection connection,
      Message.Pack request,
      Consumer<Message.Reply> reply,
      LongSupplier spent)
      throws IOException, InterruptedException {
    int unit = request.index() ? IndexEntry.BYTES : 1;
    long total = 0;
    for (int length : request.lengths()) {
      total += (long) length * unit;
    }
    if (total > Math.min(request.target().sizeBytes(), packBuffers.bufferBytes())) {
      throw new IOException("The request's " + total + " bytes do not fit a buffer");
    }
    BufferPool.Buffer buffer = packBuffers.acquire(new BufferPool.Use(transport, null), timeoutMs);
    if (buffer == null) {
      throw new DeadlineException("The wait for a buffer to pack in");
    }
    CompletableFuture<Void> written = CompletableFuture.completedFuture(null);
    try {
      fill(request, buffer.region().memory());
      Batch batch = new Batch(buffer.region());
      batch.add(0, request.target(), 0, (int) total);
      written = connection.write(batch, Deadline.afterMs(timeoutMs));
      Message.Written done = new Message.Written(spent.getAsLong());
      // A failed WRITE closes the connection, which tells the reader.
      var unused = written.thenRun(() -> reply.accept(done));
    } catch (IOException e) {
      reply.accept(refusal(e, spent));
    } finally {
      var unused = written.whenComplete((ignored, failure) -> buffer.release());
    }
  }

  private void fill(Message.Pack request, ByteBuffer out) throws IOException {
    int at = 0;
    for (int i = 0; i < request.mapIds().length; i++) {
      long mapId = request.mapIds()[i];
      int length = request.lengths()[i];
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

  @Override
  public void close() {
    for (ExecutorService threads : List.of(lookups, packers)) {
      threads.shutdownNow();
      try {
        threads.awaitTermination(5, TimeUnit.SECONDS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
