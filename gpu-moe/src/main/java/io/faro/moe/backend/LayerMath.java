package io.faro.moe.backend;

/**
 * The arithmetic of a layer, on one stream of one device and in one type. Matrices are dense and
 * row-major, sums are in fp32, and an operand has fewer than 2^31 bytes. Not thread-safe.
 */
public interface LayerMath extends AutoCloseable {
  /** {@code out[rows, outputs] = in[rows, inputs] x weights[outputs, inputs]^T}. */
  void multiply(
      long out, Encoding outType, long in, long weights, int rows, int outputs, int inputs);

  /** {@code out[rows, width] = silu(gate) * up}, where a row of {@code in} is gate and then up. */
  void activate(long out, long in, int rows, int width);

  /**
   * Takes each row's largest fp32 logits, the lower id first among equals, and gives their softmax
   * over all experts, or with {@code normalise} over the chosen ones. A row with a logit that is
   * not finite gets the first experts, and NaN for weights.
   */
  void choose(
      long ids, long weights, long logits, int rows, int experts, int topK, boolean normalise);

  /** {@code out[rows, width] += sigmoid(logits[rows]) * in[rows, width]}, with fp32 logits. */
  void addGated(long out, long in, long logits, int rows, int width);

  @Override
  void close();
}
