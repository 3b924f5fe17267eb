package io.faro.transport;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/**
 * Hosts on one switch, in simulated time. Each has a link of the same bandwidth in both directions,
 * which carries one transfer after another. Time passes only in {@link #runUntil}, so code takes
 * none. Nothing ever fails.
 */
public final class SimulatedNetwork {
  private static final int HEADER_BYTES = 64;

  private record Event(long atNanos, long number, Runnable action) {}

  private final double bytesPerNano;
  private final long delayNanos;
  private final long wakeNanos;
  private final PriorityQueue<Event> events =
      new PriorityQueue<>(
          Comparator.comparingLong(Event::atNanos).thenComparingLong(Event::number));
  private final List<Host> hosts = new ArrayList<>();
  private final List<HeapRegion> regions = new ArrayList<>();
  private long nowNanos;
  private long scheduled;

  /**
   * @param delay from one host to another
   * @param wake from the arrival of a message until its receiver has it
   */
  public SimulatedNetwork(double gigabits, Duration delay, Duration wake) {
    bytesPerNano = gigabits / 8;
    delayNanos = delay.toNanos();
    wakeNanos = wake.toNanos();
  }

  public synchronized Transport open(Receiver receiver) {
    Host host = new Host(hosts.size(), receiver);
    hosts.add(host);
    return host;
  }

  public synchronized long nanos() {
    return nowNanos;
  }

  /** Also returns if nothing is left to happen. */
  public void runUntil(Future<?> future) {
    while (!future.isDone()) {
      Event next;
      synchronized (this) {
        next = events.poll();
        if (next == null) {
          return;
        }
        nowNanos = next.atNanos();
      }
      next.action().run();
    }
  }

  private synchronized void at(long nanos, Runnable action) {
    events.add(new Event(nanos, scheduled++, action));
  }

  private void after(long nanos, Runnable action) {
    at(nanos() + nanos, action);
  }

  private synchronized void carry(Host from, Host to, long bytes, Runnable onArrival) {
    long nanosOnLink = (long) ((double) (bytes + HEADER_BYTES) / bytesPerNano);
    long leavesAt = Math.max(nowNanos, from.sendsUntil);
    from.sendsUntil = leavesAt + nanosOnLink;
    at(
        leavesAt + delayNanos,
        () -> {
          to.receivesUntil = Math.max(nanos(), to.receivesUntil) + nanosOnLink;
          at(to.receivesUntil, onArrival);
        });
  }

  private synchronized HeapRegion add(int sizeBytes) {
    HeapRegion region = new HeapRegion(new RemoteRegion(regions.size(), 0, sizeBytes));
    regions.add(region);
    return region;
  }

  private synchronized ByteBuffer memoryOf(RemoteRegion remote) {
    return regions.get((int) remote.key()).memory();
  }

  /** It takes its memory on first use, since hundreds of hosts share one heap. */
  private static final class HeapRegion implements Region {
    private final RemoteRegion remote;
    private ByteBuffer memory;

    HeapRegion(RemoteRegion remote) {
      this.remote = remote;
    }

    @Override
    public synchronized ByteBuffer memory() {
      memory = memory != null ? memory : ByteBuffer.allocate(remote.sizeBytes());
      return memory;
    }

    @Override
    public RemoteRegion remote() {
      return remote;
    }

    @Override
    public synchronized void close() {
      memory = null;
    }
  }

  private final class Host implements Transport {
    private final int number;
    private final Receiver receiver;
    private long sendsUntil;
    private long receivesUntil;

    Host(int number, Receiver receiver) {
      this.number = number;
      this.receiver = receiver;
    }

    /** It stands in for that transport. */
    @Override
    public String name() {
      return "verbs";
    }

    @Override
    public String address() {
      return Integer.toString(number);
    }

    @Override
    public boolean reaches(String host, String address) {
      return true;
    }

    @Override
    public Region allocate(int sizeBytes, Access access) {
      return add(sizeBytes);
    }

    @Override
    public Region register(Path file) throws IOException {
      HeapRegion region = add(Mappings.mappableSize(file));
      region.memory().put(0, Files.readAllBytes(file));
      return region;
    }

    @Override
    public CompletableFuture<Connection> connect(String address, Deadline deadline) {
      End near = new End(this);
      near.far = new End(hosts.get(Integer.parseInt(address)));
      near.far.far = near;
      CompletableFuture<Connection> opened = new CompletableFuture<>();
      after(4 * (delayNanos + wakeNanos), () -> opened.complete(near));
      return opened;
    }

    @Override
    public void close() {}
  }

  private final class End implements Connection {
    private final Host host;
    private End far;
    private volatile boolean open = true;

    End(Host host) {
      this.host = host;
    }

    private static long bytesOf(Batch batch) {
      return IntStream.range(0, batch.size())
          .mapToLong(i -> (long) batch.length(i) + HEADER_BYTES)
          .sum();
    }

    @Override
    public CompletableFuture<Void> read(Batch batch, Deadline deadline) {
      CompletableFuture<Void> done = new CompletableFuture<>();
      Runnable arrive =
          () -> {
            for (int i = 0; i < batch.size(); i++) {
              batch
                  .local()
                  .memory()
                  .put(
                      batch.localOffset(i),
                      memoryOf(batch.remote(i)),
                      batch.remoteOffset(i),
                      batch.length(i));
            }
            after(wakeNanos, () -> done.complete(null));
          };
      carry(
          host,
          far.host,
          (long) HEADER_BYTES * batch.size(),
          () -> carry(far.host, host, bytesOf(batch), arrive));
      return done;
    }

    @Override
    public CompletableFuture<Void> write(Batch batch, Deadline deadline) {
      return acknowledged(
          bytesOf(batch),
          () -> {
            for (int i = 0; i < batch.size(); i++) {
              memoryOf(batch.remote(i))
                  .put(
                      batch.remoteOffset(i),
                      batch.local().memory(),
                      batch.localOffset(i),
                      batch.length(i));
            }
          });
    }

    @Override
    public CompletableFuture<Void> send(byte[] message, Deadline deadline) {
      return acknowledged(
          message.length, () -> after(wakeNanos, () -> far.host.receiver.onMessage(far, message)));
    }

    private CompletableFuture<Void> acknowledged(long bytes, Runnable onArrival) {
      CompletableFuture<Void> done = new CompletableFuture<>();
      carry(
          host,
          far.host,
          bytes,
          () -> {
            onArrival.run();
            carry(far.host, host, 0, () -> after(wakeNanos, () -> done.complete(null)));
          });
      return done;
    }

    @Override
    public boolean isOpen() {
      return open;
    }

    @Override
    public void close() {
      if (open) {
        open = false;
        host.receiver.onClosed(this, new IOException("The connection was closed"));
        after(delayNanos, far::close);
      }
    }
  }
}
