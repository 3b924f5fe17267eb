package io.faro.moe;

import io.faro.moe.backend.Shape;
import io.faro.moe.exchange.path.BatchSlot;
import java.io.IOException;
import java.util.stream.IntStream;

/**
 * The rows that a dispatch has brought to this rank, and the handle that links it to its combine.
 * Its buffers are ready on the dispatch's stream. After the combine it serves a later dispatch.
 */
public final class Dispatched {
  final MoeContext context;
  final BatchSlot slot;
  private final DeviceBuffer rows;
  private final DeviceBuffer scales;
  private final DeviceBuffer outputs;
  private final DeviceBuffer offsets;

  Dispatched(MoeContext context, BatchSlot slot) {
    this.context = context;
    this.slot = slot;
    Shape shape = context.config().shape;
    rows = context.wrap(slot.rows, (long) shape.maxRows() * shape.rowBytes());
    scales = context.wrap(slot.scales, 4L * shape.maxRows() * shape.scaleGroups());
    outputs = context.wrap(slot.outputs, (long) shape.maxRows() * shape.outputBytes());
    offsets = context.wrap(slot.offsets(), 4L * (shape.expertsOf(context.rank()) + 1));
  }

  /**
   * Rows of {@code hidden} values, grouped by expert; within one, by sending rank and then by
   * token.
   */
  public DeviceBuffer rows() {
    return rows;
  }

  /** With FP8, a float for each 128 values of a row, to multiply them by. Otherwise empty. */
  public DeviceBuffer scales() {
    return scales;
  }

  /** Where experts put their results, row for row. Without FP8 it is the same as {@link #rows}. */
  public DeviceBuffer outputs() {
    return outputs;
  }

  /** {@link #offsets} as ints on the device, for kernels that should not wait for the host. */
  public DeviceBuffer deviceOffsets() {
    return offsets;
  }

  /**
   * The first row of each of this rank's experts, and then the number of rows. It waits for the
   * dispatch.
   */
  public int[] offsets() throws IOException {
    return context.resources.offsets(slot);
  }

  /** The number of rows of each of this rank's experts. It waits for the dispatch. */
  public int[] counts() throws IOException {
    int[] starts = offsets();
    return IntStream.range(1, starts.length)
        .map(expert -> starts[expert] - starts[expert - 1])
        .toArray();
  }

  /** The back end that ran: "cpu" or "cuda". */
  public String backend() {
    return context.backend();
  }

  /** Whether the resident kernel dispatched this batch, as {@link LowLatency} allows. */
  public boolean isLowLatency() {
    return slot.isLowLatency();
  }

  /** The GPU's own clock, as the kernel that laid this batch out read it. It is 0 on the CPU. */
  public long deviceClockNanos() throws IOException {
    return context.resources.deviceClockNanos(slot);
  }

  void checkInFlight(MoeContext user) {
    if (context != user || !slot.isInFlight()) {
      throw new IllegalStateException(
          "The batch has been combined already, or is another context's");
    }
  }
}
