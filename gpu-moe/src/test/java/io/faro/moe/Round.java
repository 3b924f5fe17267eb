package io.faro.moe;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One batch of one rank, checked against a reference in doubles that shares no code with Faro's
 * routing. All that the device is to write starts as NaNs, and so do the bytes around it.
 */
final class Round {
  private static final byte POISON = -1;
  private static final int GUARD_BYTES = 256;

  private final MoeContext context;
  private final MoeConfig config;
  private final Workload workload;
  private final Workload.Batch own;
  private final DeviceStream stream;
  private final DeviceBuffer guardedOutput;
  final DeviceBuffer tokens;
  final DeviceBuffer ids;
  final DeviceBuffer weights;
  Dispatched dispatched;

  Round(MoeContext context, Workload workload, DeviceStream stream) throws IOException {
    this.context = context;
    this.workload = workload;
    this.stream = stream;
    config = context.config();
    own = workload.of(context.rank());
    ByteBuffer idBytes = ByteBuffer.allocate(4 * own.ids().length).order(ByteOrder.LITTLE_ENDIAN);
    idBytes.asIntBuffer().put(own.ids());
    tokens = upload(config.type().encode(own.tokens()));
    ids = upload(idBytes);
    weights = upload(ElementType.FP32.encode(own.weights()));
    guardedOutput = context.allocate(tokens.sizeBytes() + 2 * GUARD_BYTES);
    guardedOutput.fill(POISON, stream);
  }

  /**
   * Poisons the buffers that the next dispatch fills, then runs and checks a batch. Returns the
   * output.
   */
  static ByteBuffer run(
      MoeContext context, Workload workload, boolean normalise, DeviceStream stream)
      throws IOException {
    Round round = new Round(context, workload, stream);
    Dispatched empty = context.dispatch(round.tokens, round.ids, round.weights, 0, stream);
    Stream.of(empty.rows(), empty.scales(), empty.outputs())
        .forEach(buffer -> buffer.fill(POISON, stream));
    context.combine(empty, round.tokens, stream);
    round.dispatch();
    int rows = Arrays.stream(round.dispatched.counts()).sum();
    long used = round.dispatched.rows().sizeBytes() / context.config().maxReceivedRows() * rows;
    round.checkPoisoned(
        round
            .dispatched
            .rows()
            .slice(used, Math.min(GUARD_BYTES, round.dispatched.rows().sizeBytes() - used)),
        "after the rows");
    return round.finish(normalise);
  }

  private DeviceBuffer upload(ByteBuffer bytes) throws IOException {
    DeviceBuffer buffer = context.allocate(bytes.remaining());
    buffer.write(bytes, stream);
    return buffer;
  }

  void dispatch() throws IOException {
    dispatched = context.dispatch(tokens, ids, weights, own.count(), stream);
  }

  /** Checks the rows, runs the experts on the host, combines, and checks the output. */
  ByteBuffer finish(boolean normalise) throws IOException {
    check(
        (dispatched.deviceClockNanos() != 0) == dispatched.backend().equals("cuda"),
        () -> "Only a GPU's kernel writes the clock, and it always does");
    runExperts();
    DeviceBuffer output = guardedOutput.slice(GUARD_BYTES, tokens.sizeBytes());
    context.combine(dispatched, output, normalise, stream);
    ByteBuffer bytes = output.read(stream);
    checkOutput(config.type().decode(bytes), normalise);
    checkPoisoned(guardedOutput.slice(0, GUARD_BYTES), "before the output");
    checkPoisoned(
        guardedOutput.slice(GUARD_BYTES + tokens.sizeBytes(), GUARD_BYTES), "after the output");
    Stream.of(tokens, ids, weights, guardedOutput).forEach(DeviceBuffer::close);
    return bytes;
  }

  private void runExperts() throws IOException {
    int hidden = config.hidden();
    int[] offsets = dispatched.offsets();
    if (!dispatched.deviceOffsets().read(stream).asIntBuffer().equals(IntBuffer.wrap(offsets))) {
      throw new AssertionError("The offsets on the device differ from the host's");
    }
    int rows = offsets[offsets.length - 1];
    ElementType rowType = config.fp8Dispatch() ? ElementType.FP8 : config.type();
    int groups = config.fp8Dispatch() ? (hidden + 127) / 128 : 0;
    float[] values =
        rowType.decode(
            dispatched.rows().slice(0, (long) rows * hidden * rowType.bytes()).read(stream));
    float[] scales =
        ElementType.FP32.decode(dispatched.scales().slice(0, 4L * rows * groups).read(stream));
    List<Workload.Batch> senders =
        IntStream.range(0, config.ranks()).mapToObj(workload::of).toList();
    int row = 0;
    for (int local = 0; local < config.expertsOf(context.rank()); local++) {
      int expert = config.firstExpert(context.rank()) + local;
      for (Workload.Batch sender : senders) {
        for (int entry = 0; entry < sender.ids().length; entry++) {
          for (int i = 0; i < hidden && sender.ids()[entry] == expert; i++) {
            float sent = sender.tokens()[entry / config.topK() * hidden + i];
            float got =
                values[row * hidden + i] * (groups == 0 ? 1 : scales[row * groups + i / 128]);
            check(
                Math.abs(got - sent) <= dispatchError(sent),
                () -> "Expert " + expert + " got " + got + " for " + sent);
            values[row * hidden + i] = (float) Workload.apply(expert, got);
          }
          row += sender.ids()[entry] == expert ? 1 : 0;
        }
      }
      check(
          offsets[0] == 0 && offsets[local + 1] == row,
          () -> "Wrong offsets " + Arrays.toString(offsets));
    }
    dispatched.outputs().write(config.type().encode(values), stream);
  }

  /** FP8 keeps four bits, and its smallest step is under a 30,000th of these tokens' range. */
  private double dispatchError(double value) {
    return config.fp8Dispatch() ? Math.abs(value) / 15.9 + 3e-5 : 0;
  }

  private void checkOutput(float[] output, boolean normalise) {
    // Two roundings to the type, the expert's and the sum's, and those of fp32 on the way.
    double rounding =
        2e-6
            + (config.type() == ElementType.BF16
                ? 0x1.01p-7
                : config.type() == ElementType.FP16 ? 0x1.01p-10 : 0);
    for (int i = 0; i < output.length; i++) {
      int token = i / config.hidden();
      double sum = 0;
      double total = 0;
      double slack = 0;
      for (int entry = token * config.topK(); entry < (token + 1) * config.topK(); entry++) {
        if (own.ids()[entry] != -1) {
          double value = Workload.apply(own.ids()[entry], own.tokens()[i]);
          sum += own.weights()[entry] * value;
          total += own.weights()[entry];
          slack +=
              own.weights()[entry]
                  * (rounding * Math.abs(value) + 2.1 * dispatchError(own.tokens()[i]) + 1e-6);
        }
      }
      double divisor = normalise && total != 0 ? total : 1;
      double expected = sum / divisor;
      float got = output[i];
      check(
          Math.abs(got - expected) <= slack / divisor,
          () -> "Token " + token + " has " + got + " for " + expected);
    }
  }

  private void checkPoisoned(DeviceBuffer guard, String where) throws IOException {
    for (ByteBuffer bytes = guard.read(stream); bytes.hasRemaining(); ) {
      check(bytes.get() == POISON, () -> "A byte " + where + " was overwritten");
    }
  }

  /** Spark jobs use this class too, and they have no AssertJ. */
  private void check(boolean condition, Supplier<String> problem) {
    if (!condition) {
      throw new AssertionError("Rank " + context.rank() + " of " + config + ": " + problem.get());
    }
  }
}
