package io.faro.moe.ring;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.ResidentKernel;
import io.faro.moe.backend.WaitPolicy;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.SecureRandom;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import org.slf4j.LoggerFactory;

/**
 * A request ring and a response ring in mapped host memory, and the kernel that serves them. Every
 * request gets exactly one reply, in order, and only the kernel writes replies. While it is
 * resident, a message needs no lock, native call or allocation. One thread uses a ring at a time.
 *
 * <p>The kernel is on no stream of the caller's. What a request reads must be complete when it is
 * sent, and what it writes is complete with its reply.
 */
public final class Ring implements AutoCloseable {
  /** The memory of kernels that would not end. */
  private static final Queue<ByteBuffer> ABANDONED = new ConcurrentLinkedQueue<>();

  private final Backend backend;
  private final ByteBuffer memory;
  private final ResidentKernel kernel;
  private final ControlBlock control;
  private final int slots;
  private final long key = new SecureRandom().nextLong();
  private final Reply reply = new Reply();
  private final BooleanSupplier arrival = this::poll;
  private long sent;
  private long answered;
  private boolean closed;
  private boolean abandoned;

  /**
   * It starts stopped.
   *
   * @param type of the jobs' tokens
   * @param jobs those that {@link Request#run} may name
   */
  public Ring(
      Backend backend,
      Encoding type,
      List<KernelJob> jobs,
      RingLimits limits,
      WaitPolicy waitPolicy) {
    this(
        backend,
        type,
        jobs,
        limits,
        waitPolicy,
        HostMemory.wholePages(Layout.bytes(limits.slots())));
  }

  /** The memory may hold anything. */
  Ring(
      Backend backend,
      Encoding type,
      List<KernelJob> jobs,
      RingLimits limits,
      WaitPolicy waitPolicy,
      ByteBuffer memory) {
    if (jobs.size() > Layout.MAX_JOBS) {
      throw new IllegalArgumentException("A ring knows up to " + Layout.MAX_JOBS + " jobs");
    }
    this.backend = backend;
    this.memory = memory;
    slots = limits.slots();
    memory.put(0, new byte[Layout.JOBS]);
    memory
        .putLong(Layout.KEY, key)
        .putLong(Layout.SLOTS, slots)
        .putLong(Layout.JOB_COUNT, jobs.size());
    for (int i = 0; i < jobs.size(); i++) {
      jobs.get(i)
          .writeTo(
              memory
                  .slice(Layout.JOBS + i * KernelJob.BYTES, KernelJob.BYTES)
                  .order(ByteOrder.nativeOrder()));
    }
    kernel = backend.openResident(type);
    try {
      control = new ControlBlock(memory, backend.pin(memory), kernel, limits, waitPolicy);
    } catch (RuntimeException e) {
      kernel.close();
      throw e;
    }
  }

  /**
   * From now on requests are served. Whenever one waits and no kernel is resident, one is launched.
   */
  public void activate() {
    checkOpen();
    control.order(Layout.ACTIVE);
    if (answered < sent) {
      control.launchIfNeeded();
    }
  }

  /** When this returns the kernel serves no more requests, but it stays until it has been idle. */
  public void pause() throws IOException {
    control.pause();
  }

  /** When this returns the kernel has ended. Requests that it has not served wait for the next. */
  public void stop() throws IOException {
    control.stop();
  }

  public boolean isResident() {
    return control.isResident();
  }

  /** Returns false if the ring is full. It has room again when a reply has been taken. */
  public boolean offer(Request request) {
    checkOpen();
    if (sent - answered == slots) {
      return false;
    }
    request.writeTo(memory, Layout.request(sent, slots), key + sent);
    sent++;
    control.launchIfNeeded();
    return true;
  }

  /** Takes the next reply, if it has come. */
  public boolean poll() {
    if (answered == sent) {
      return false;
    } else if (reply.readFrom(memory, Layout.reply(answered, slots), key + answered)) {
      answered++;
      return true;
    }
    control.launchIfNeeded();
    return false;
  }

  /**
   * Waits for the next reply, which is valid until the next poll or wait.
   *
   * @throws IOException if the kernel is stuck
   * @throws IllegalStateException if the device has faulted
   */
  public Reply take() throws IOException {
    if (!poll()) {
      if (answered == sent || !control.isActive()) {
        throw new IllegalStateException(
            answered == sent
                ? "No request waits for its reply"
                : "The ring is not active, so no reply will come");
      }
      control.await(arrival, "answer", true);
    }
    return reply;
  }

  /** Sends a request when no other waits, and returns its reply. */
  public Reply call(Request request) throws IOException {
    if (answered != sent || !offer(request)) {
      throw new IllegalStateException("Earlier requests still wait for their replies");
    }
    return take();
  }

  public RingCounters counters() {
    return new RingCounters(
        control.launches(),
        sent,
        answered,
        Layout.acquire(memory, Layout.SERVED),
        Layout.acquire(memory, Layout.POLLS),
        Layout.acquire(memory, Layout.EMPTY_POLLS),
        Layout.acquire(memory, Layout.INVALID_SLOTS),
        Layout.acquire(memory, Layout.HEARTBEAT));
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("The ring has been closed");
    }
  }

  /** Whether closing has left a kernel behind. Whatever waits for the whole device then hangs. */
  public boolean isAbandoned() {
    return abandoned;
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    control.stopPulse();
    try {
      control.stop();
    } catch (IOException stuck) {
      LoggerFactory.getLogger(Ring.class)
          .warn("Keeping the memory of a kernel that does not end", stuck);
      ABANDONED.add(memory);
      abandoned = true;
      return;
    } catch (IllegalStateException faulted) {
      LoggerFactory.getLogger(Ring.class).debug("Closing on a failed device", faulted);
    }
    kernel.close();
    backend.unpin(memory);
  }
}
