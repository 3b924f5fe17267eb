package io.faro.moe.ring;

import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.ResidentKernel;
import io.faro.moe.backend.Shape;
import io.faro.moe.cpu.CpuBackend;
import io.faro.transport.Threads;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.locks.LockSupport;

/**
 * A thread that keeps the kernel's side of the protocol. Like the kernel, it gets only an address.
 */
@SuppressWarnings("EnumOrdinal") // The codes are in the order of the enums.
public final class Consumer implements ResidentKernel {
  public enum Trouble {
    NONE,
    STUCK,
    VANISHES,
    /** A reply's stamp comes well before its content. */
    TEARS
  }

  private final FakeGpu device;
  private final CpuBackend cpu;
  private final Encoding type;
  private final ExecutorService stream = Threads.pool("stand-in", 1);
  private final Request request = new Request();
  private final Reply reply = new Reply();
  private CompletableFuture<Void> last = CompletableFuture.completedFuture(null);
  private ByteBuffer memory;

  Consumer(FakeGpu device, CpuBackend cpu, Encoding type) {
    this.device = device;
    this.cpu = cpu;
    this.type = type;
  }

  @Override
  public void launch(long address) {
    device.calls.incrementAndGet();
    last = CompletableFuture.runAsync(() -> reside(address), stream);
  }

  private static ByteBuffer view(long address, int bytes) {
    return HostMemory.view(address, bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  private long get(int at) {
    return Layout.acquire(memory, at);
  }

  private void count(int at) {
    Layout.release(memory, at, get(at) + 1);
  }

  private void reside(long address) {
    memory = view(address, Layout.bytes((int) view(address, Layout.RINGS).getLong(Layout.SLOTS)));
    long launch = get(Layout.LAUNCH);
    long pulse = 0;
    long pulseAt = System.nanoTime();
    long servedAt = pulseAt;
    while (device.trouble != Trouble.VANISHES) {
      if (device.trouble == Trouble.STUCK) {
        LockSupport.parkNanos(1_000_000);
        continue;
      }
      long order = get(Layout.ORDER);
      long now = System.nanoTime();
      if (order % 4 == Layout.ACTIVE && serve()) {
        servedAt = now;
      } else if (now - servedAt > 20_000) {
        LockSupport.parkNanos(20_000);
      }
      pulseAt = pulse == get(Layout.PULSE) ? pulseAt : now;
      pulse = get(Layout.PULSE);
      count(Layout.HEARTBEAT);
      Layout.release(memory, Layout.ACKNOWLEDGED, order);
      if (order % 4 == Layout.STOPPED
          || now - pulseAt > get(Layout.HOST_NANOS)
          || now - servedAt > get(Layout.IDLE_NANOS)) {
        Layout.release(memory, Layout.ENDED, launch);
        return;
      }
    }
  }

  private boolean serve() {
    int slots = (int) get(Layout.SLOTS);
    long number = get(Layout.SERVED);
    long stamp = get(Layout.KEY) + number;
    count(Layout.POLLS);
    if (get(Layout.request(number, slots)) != stamp) {
      count(Layout.EMPTY_POLLS);
      return false;
    }
    Arrays.fill(reply.words, 0);
    boolean done = request.readFrom(memory, Layout.request(number, slots), stamp) && execute();
    reply.words[RingMessage.HEAD] = done ? Reply.DONE : Reply.REFUSED;
    reply.words[RingMessage.HEAD + 1] = System.nanoTime();
    if (!done) {
      count(Layout.INVALID_SLOTS);
    }
    if (device.trouble == Trouble.TEARS) {
      Layout.release(memory, Layout.reply(number, slots), stamp);
      LockSupport.parkNanos(100_000);
    }
    reply.writeTo(memory, Layout.reply(number, slots), stamp);
    count(Layout.SERVED);
    return true;
  }

  private boolean execute() {
    long[] words = request.words;
    int operation = (int) words[RingMessage.HEAD];
    int job = (int) (words[RingMessage.HEAD] >>> 32);
    int count = (int) words[RingMessage.HEAD + 1];
    int option = (int) (words[RingMessage.HEAD + 1] >>> 32);
    if (operation < OpCode.INLINE
        || operation > OpCode.GATHER
        || (operation >= OpCode.LAYOUT && job >= get(Layout.JOB_COUNT))) {
      return false;
    }
    switch (operation) {
      case OpCode.INLINE -> {
        for (int i = 0; i < count; i++) {
          float result =
              FloatOperation.values()[option].expected(
                  request.floatAt(RingMessage.BODY, i), request.floatAt(Request.SECOND_OPERAND, i));
          reply.words[RingMessage.BODY + i / 2] |=
              Integer.toUnsignedLong(Float.floatToRawIntBits(result)) << (i % 2 * 32);
        }
      }
      case OpCode.VECTOR -> {
        ByteBuffer target = view(words[RingMessage.BODY], 4 * count);
        ByteBuffer a = view(words[RingMessage.BODY + 1], 4 * count);
        ByteBuffer b = view(words[RingMessage.BODY + 2], 4 * count);
        while (target.hasRemaining()) {
          target.putFloat(FloatOperation.values()[option].expected(a.getFloat(), b.getFloat()));
        }
      }
      case OpCode.COPY -> cpu.copy(words[RingMessage.BODY], words[RingMessage.BODY + 1], count, 0);
      case OpCode.RELAY -> reply.words[RingMessage.BODY] = RingMessage.pair(count, 1);
      default -> run(KernelJob.Kernel.values()[operation - OpCode.LAYOUT], job, count, option != 0);
    }
    return true;
  }

  private void run(KernelJob.Kernel kernel, int number, int count, boolean normalise) {
    ByteBuffer known =
        memory
            .slice(Layout.JOBS + number * KernelJob.BYTES, KernelJob.BYTES)
            .order(ByteOrder.LITTLE_ENDIAN);
    long[] addresses = new long[13];
    int[] sizes = new int[15];
    known.asLongBuffer().get(addresses);
    known.position(8 * addresses.length).asIntBuffer().get(sizes);
    Shape shape =
        new Shape(sizes[4], sizes[3], sizes[2], sizes[1], count, sizes[6], 1, type, sizes[9] > 0);
    KernelJob job = new KernelJob(shape, sizes[5], sizes[13] != 0);
    job.count = count;
    job.normalise = normalise;
    job.tokens = request.words[RingMessage.BODY];
    job.ids = request.words[RingMessage.BODY + 1];
    job.weights = request.words[RingMessage.BODY + 2];
    job.output = request.words[RingMessage.BODY + 3];
    job.routes = request.words[RingMessage.BODY + 4];
    job.places = addresses[5];
    job.chunkStarts = addresses[6];
    job.counts = addresses[7];
    job.offsets = addresses[8];
    job.bases = addresses[9];
    job.peers = addresses[10];
    job.stamps = addresses[11];
    job.fault = addresses[12];
    if (kernel == KernelJob.Kernel.SCATTER && shape.ranks() == 1) {
      cpu.run(KernelJob.Kernel.LAYOUT, job, 0);
    }
    cpu.run(kernel, job, 0);
  }

  @Override
  public boolean isRunning() {
    device.calls.incrementAndGet();
    if (last.isCompletedExceptionally()) {
      throw new IllegalStateException("The stand-in failed", last.handle((none, e) -> e).join());
    }
    return !last.isDone();
  }

  @Override
  public void close() {
    last.exceptionally(ignored -> null).join();
    stream.shutdown();
  }
}
