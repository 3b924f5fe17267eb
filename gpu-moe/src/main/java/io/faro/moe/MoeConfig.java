package io.faro.moe;

import io.faro.moe.backend.Shape;
import java.io.Serializable;
import java.util.Objects;

/** The shape of one MoE layer's exchange. It is immutable, and must be equal on all ranks. */
public final class MoeConfig implements Serializable {
  private static final long serialVersionUID = 1;
  public static final int MAX_RANKS = 256;
  private static final int MAX_EXPERTS = 1024;
  private static final int MAX_TOP_K = 32;
  private static final int MAX_HIDDEN = 1 << 20;
  private static final int MAX_ENTRIES = 1 << 26;
  private static final int MAX_BATCHES = 8;

  final Shape shape;
  private final ElementType type;

  private MoeConfig(
      ElementType type,
      int ranks,
      int experts,
      int topK,
      int hidden,
      int capacity,
      int maxRows,
      int batches,
      boolean fp8) {
    this.type = type;
    shape = new Shape(ranks, experts, topK, hidden, capacity, maxRows, batches, type.encoding, fp8);
  }

  /**
   * A configuration with room for any routing, and for two batches in flight.
   *
   * @param experts dealt out in order; if they do not divide evenly, the first ranks get one more
   * @param capacity the most tokens that one rank dispatches at once
   */
  public static MoeConfig of(
      int ranks, int experts, int topK, int hidden, int capacity, ElementType type) {
    within("ranks", ranks, 1, MAX_RANKS);
    within("experts", experts, 1, MAX_EXPERTS);
    within("topK", topK, 1, Math.min(experts, MAX_TOP_K));
    within("hidden", hidden, 1, MAX_HIDDEN);
    within("capacity", capacity, 1, MAX_ENTRIES / topK);
    if (type == ElementType.FP8) {
      throw new IllegalArgumentException(
          "Tokens must be BF16, FP16 or FP32. For FP8 rows, use withFp8Dispatch");
    }
    return new MoeConfig(
        type,
        ranks,
        experts,
        topK,
        hidden,
        capacity,
        (int) Math.min(Integer.MAX_VALUE, (long) ranks * capacity * topK),
        2,
        false);
  }

  private static void within(String name, int value, int least, int most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          name + " is " + value + ", but it must be " + least + " to " + most);
    }
  }

  /**
   * Dispatch converts rows to FP8, with one scale for each 128 values. Outputs keep the tokens'
   * type.
   */
  public MoeConfig withFp8Dispatch() {
    return with(maxReceivedRows(), batchesInFlight(), true);
  }

  /**
   * Saves memory where routing is balanced. A batch that would overfill a rank is refused on all
   * ranks.
   */
  public MoeConfig withMaxReceivedRows(int rows) {
    // A lone rank starts its kernels without asking, so it must have room for all.
    within("maxReceivedRows", rows, ranks() == 1 ? capacity() * topK() : 1, Integer.MAX_VALUE);
    return with(rows, batchesInFlight(), fp8Dispatch());
  }

  /** How many batches may be dispatched and not yet combined. Each has buffers of its own. */
  public MoeConfig withBatchesInFlight(int batches) {
    within("batchesInFlight", batches, 1, MAX_BATCHES);
    return with(maxReceivedRows(), batches, fp8Dispatch());
  }

  private MoeConfig with(int maxRows, int batches, boolean fp8) {
    return new MoeConfig(
        type, ranks(), experts(), topK(), hidden(), capacity(), maxRows, batches, fp8);
  }

  public int ranks() {
    return shape.ranks();
  }

  public int experts() {
    return shape.experts();
  }

  public int topK() {
    return shape.topK();
  }

  public int hidden() {
    return shape.hidden();
  }

  public int capacity() {
    return shape.capacity();
  }

  public ElementType type() {
    return type;
  }

  public boolean fp8Dispatch() {
    return shape.fp8();
  }

  public int maxReceivedRows() {
    return shape.maxRows();
  }

  public int batchesInFlight() {
    return shape.slots();
  }

  public int firstExpert(int rank) {
    return shape.firstExpert(Objects.checkIndex(rank, ranks()));
  }

  public int expertsOf(int rank) {
    return shape.expertsOf(Objects.checkIndex(rank, ranks()));
  }

  @Override
  public String toString() {
    return shape.toString();
  }
}
