package io.faro.moe.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Encoding;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.cuda.CudaBackend;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The protocol, with whatever serves the other end. */
@Timeout(120)
abstract class RingContract {
  static final Duration LONG = Duration.ofHours(1);
  static final WaitPolicy WAIT_POLICY = new WaitPolicy(30_000, () -> {});

  final Request request = new Request();
  Backend backend;
  ByteBuffer memory;

  abstract Backend openBackend();

  @BeforeEach
  void open() {
    backend = openBackend();
  }

  @AfterEach
  void close() {
    backend.close();
  }

  /** On memory that starts as garbage. */
  Ring ring(int slots, Duration idle, WaitPolicy waitPolicy) {
    memory = HostMemory.wholePages(Layout.bytes(slots));
    new SplittableRandom(slots).longs(memory.capacity() / 8).forEach(memory.asLongBuffer()::put);
    return active(
        new Ring(
            backend,
            Encoding.BF16,
            List.of(),
            new RingLimits(slots, idle, LONG),
            waitPolicy,
            memory));
  }

  Ring ring(int slots) {
    return ring(slots, LONG, WAIT_POLICY);
  }

  static Ring active(Ring ring) {
    ring.activate();
    return ring;
  }

  Request twice(int number) {
    return request.inline(FloatOperation.MULTIPLY, new float[] {number}, new float[] {2});
  }

  static void eventually(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      Thread.sleep(1);
    }
  }

  /** Sends and takes in bursts of random lengths, and checks each reply. */
  void exchange(Ring ring, int messages) throws IOException {
    SplittableRandom random = new SplittableRandom(messages);
    long clock = 0;
    for (int sent = 0, taken = 0; taken < messages; ) {
      for (int burst = random.nextInt(200);
          burst > 0 && sent < messages && ring.offer(twice(sent));
          burst--) {
        sent++;
      }
      for (int burst = random.nextInt(200); burst > 0 && taken < sent; burst--, taken++) {
        Reply reply = ring.take();
        if (!reply.isDone() || reply.result(0) != 2f * taken || reply.deviceClockNanos() == 0) {
          throw new AssertionError("Reply " + taken + " is " + reply.result(0));
        }
        clock = reply.deviceClockNanos();
      }
    }
    assertThat(clock).isNotZero();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 64, 512})
  void eachRequestHasOneReplyThroughGarbageAndManyLaps(int slots) throws Exception {
    try (Ring ring = ring(slots)) {
      int messages = 2000 + 300 * slots;
      exchange(ring, messages);
      long empty = ring.counters().emptyPolls();
      eventually(() -> ring.counters().emptyPolls() > empty + 100);
      assertThat(ring.poll()).isFalse();
      ring.stop();
      RingCounters counters = ring.counters();
      assertThat(List.of(counters.sent(), counters.served(), counters.answered()))
          .containsOnly((long) messages);
      assertThat(counters.invalidSlots()).isZero();
      assertThat(counters.launches()).isOne();
      assertThat(counters.polls() - counters.emptyPolls()).isBetween(1L, (long) messages);
    }
  }

  @Test
  void anEarlierRingsMessagesAreNeverTakenForNewOnes() throws Exception {
    try (Ring earlier = ring(8)) {
      exchange(earlier, 8);
    }
    try (Ring ring =
        active(
            new Ring(
                backend,
                Encoding.BF16,
                List.of(),
                new RingLimits(8, LONG, LONG),
                WAIT_POLICY,
                memory))) {
      assertThat(ring.call(twice(50)).result(0)).isEqualTo(100);
      eventually(() -> ring.counters().emptyPolls() > 100);
      ring.pause();
      assertThat(ring.counters().served()).isOne();
      ring.offer(twice(51));
      assertThat(ring.poll()).isFalse();
    }
  }

  @Test
  void aFullRingPushesBackAndAPausedOneAnswersNothing() throws Exception {
    try (Ring ring = ring(4)) {
      ring.call(twice(0));
      ring.pause();
      for (int i = 0; i < 4; i++) {
        assertThat(ring.offer(twice(i))).isTrue();
      }
      assertThat(ring.offer(twice(4))).isFalse();
      long beats = ring.counters().heartbeats();
      eventually(() -> ring.counters().heartbeats() > beats + 100);
      assertThat(ring.poll()).isFalse();
      assertThatThrownBy(ring::take).hasMessageContaining("not active");
      ring.activate();
      eventually(() -> ring.counters().served() == 5);
      assertThat(ring.offer(twice(4))).as("until a reply is taken").isFalse();
      for (int i = 0; i < 8; i++) {
        assertThat(ring.take().result(0)).isEqualTo(2f * i);
        assertThat(ring.offer(twice(4 + i))).isTrue();
      }
      assertThat(ring.counters().launches()).isOne();
    }
  }

  @Test
  @Tag("kernels")
  void requestsOutliveAStopAndAnIdleExit() throws Exception {
    try (Ring ring = ring(8, Duration.ofMillis(1), WAIT_POLICY)) {
      ring.call(twice(0));
      eventually(() -> !ring.isResident());
      assertThat(ring.call(twice(1)).result(0)).isEqualTo(2);
      ring.stop();
      ring.offer(twice(2));
      assertThat(ring.isResident() || ring.poll()).isFalse();
      ring.activate();
      assertThat(ring.take().result(0)).isEqualTo(4);
      assertThat(ring.counters().launches()).isGreaterThanOrEqualTo(3);
    }
  }

  @Test
  void noRequestIsLostWhileTheKernelLeaves() throws Exception {
    SplittableRandom random = new SplittableRandom(1);
    try (Ring ring = ring(8, Duration.ofNanos(150_000), WAIT_POLICY)) {
      for (int i = 0; i < 3000; i++) {
        assertThat(ring.call(twice(i)).result(0)).isEqualTo(2f * i);
        LockSupport.parkNanos(random.nextInt(300_000));
      }
      ring.stop();
      assertThat(ring.counters().served()).isEqualTo(3000);
      assertThat(ring.counters().launches()).isGreaterThan(10);
    }
  }

  @Test
  void itEndsWhenTheHostFallsSilent() throws Exception {
    ByteBuffer shared = HostMemory.wholePages(Layout.bytes(1));
    shared.putLong(Layout.SLOTS, 1).putLong(Layout.KEY, 1);
    try (var kernel = backend.openResident(Encoding.FP32)) {
      ControlBlock control =
          new ControlBlock(
              shared,
              backend.pin(shared),
              kernel,
              new RingLimits(1, LONG, Duration.ofMillis(1500)),
              WAIT_POLICY);
      control.order(Layout.ACTIVE);
      control.launchIfNeeded();
      Thread.sleep(2000);
      assertThat(control.isResident()).isTrue();
      control.stopPulse();
      eventually(() -> !control.isResident() && !kernel.isRunning());
    } finally {
      backend.unpin(shared);
    }
  }

  @Test
  @Tag("kernels")
  void anInvalidSlotIsCountedAndRefusedInItsTurn() throws Exception {
    try (Ring ring = ring(8, Duration.ofMillis(50), WAIT_POLICY)) {
      ring.stop();
      ring.offer(twice(1));
      ring.offer(twice(2));
      memory.put(Layout.request(1, 8) + 33, (byte) 0x55);
      for (int operation : new int[] {0, 77, OpCode.GATHER}) {
        request.words[RingMessage.HEAD] = operation;
        ring.offer(request);
      }
      ring.offer(twice(3));
      ring.activate();
      assertThat(ring.take().result(0)).isEqualTo(2);
      for (int i = 0; i < 4; i++) {
        assertThat(ring.take().isDone()).isFalse();
      }
      assertThat(ring.take().result(0)).isEqualTo(6);
      ring.stop();
      assertThat(ring.counters().invalidSlots()).isEqualTo(4);
    }
  }

  @ParameterizedTest
  @EnumSource(FloatOperation.class)
  @Tag("kernels")
  void arithmeticIsExactInlineAndByReference(FloatOperation arithmetic) throws Exception {
    SplittableRandom random = new SplittableRandom(2);
    int most = 40_001;
    ByteBuffer vectors = HostMemory.wholePages(12 * most + 4);
    FloatBuffer floats = vectors.asFloatBuffer();
    long address = backend.pin(vectors);
    try (Ring ring = ring(8, Duration.ofMillis(50), WAIT_POLICY)) {
      for (int count : new int[] {0, 1, 2, 3, 5, 8, 11, 12, 33, most}) {
        float[] a = new float[count];
        float[] b = new float[count];
        float[] expected = new float[count];
        for (int i = 0; i < count; i++) {
          a[i] = random.nextFloat(-9, 9);
          b[i] = random.nextFloat(1, 9);
          expected[i] = arithmetic.expected(a[i], b[i]);
        }
        floats.put(0, a).put(most, b).put(2 * most + count, -1);
        ring.call(
            request.referenced(
                arithmetic, address + 8L * most, address, address + 4L * most, count));
        float[] got = new float[count];
        floats.get(2 * most, got);
        assertThat(got).isEqualTo(expected);
        assertThat(floats.get(2 * most + count)).isEqualTo(-1);
        if (count <= Request.MAX_INLINE_FLOATS) {
          Reply reply = ring.call(request.inline(arithmetic, a, b));
          for (int i = 0; i < Request.MAX_INLINE_FLOATS; i++) {
            assertThat(reply.result(i)).isEqualTo(i < count ? expected[i] : 0);
          }
        }
      }
      assertThat(SelfTest.run(ring).isDone()).isTrue();
    } finally {
      backend.unpin(vectors);
    }
  }

  @Test
  void messagesAllocateNothing() throws Exception {
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    float[] operand = new float[8];
    try (Ring ring = ring(512)) {
      ring.call(twice(0));
      long before = threads.getCurrentThreadAllocatedBytes();
      for (int sent = 0, taken = 0; taken < 100_000; ) {
        sent +=
            sent < 100_000 && ring.offer(request.inline(FloatOperation.ADD, operand, operand))
                ? 1
                : 0;
        taken += ring.poll() ? 1 : 0;
      }
      assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(100_000);
    }
  }

  Process child(String what) throws IOException {
    return new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin/java").toString(),
            "-cp",
            System.getProperty("java.class.path"),
            Child.class.getName(),
            backend.name(),
            what)
        .redirectErrorStream(true)
        .start();
  }

  @ParameterizedTest
  @ValueSource(strings = {"return", "exit"})
  void aResidentKernelDoesNotKeepTheJvm(String how) throws Exception {
    Process child = child(how);
    try {
      assertThat(child.waitFor(60, TimeUnit.SECONDS)).isTrue();
      assertThat(child.inputReader().lines()).contains("resident: true");
      assertThat(child.exitValue()).isZero();
    } finally {
      child.destroyForcibly();
    }
  }

  /** Leaves a kernel that would stay for an hour. */
  static final class Child {
    public static void main(String[] args) throws IOException {
      Backend backend =
          args[0].equals(CudaBackend.NAME) ? new CudaBackend(0) : new FakeGpu().open();
      Ring ring =
          new Ring(backend, Encoding.BF16, List.of(), new RingLimits(8, LONG, LONG), WAIT_POLICY);
      SelfTest.run(ring);
      System.out.println("resident: " + ring.isResident());
      if (args[1].equals("exit")) {
        System.exit(0);
      } else if (args[1].equals("fault")) {
        try (ring) {
          ring.call(new Request().copy(4, 4, 4));
        }
      }
    }
  }
}
