package io.faro.moe.ring;

/** What the kernel does with each pair of floats. It rounds as Java does. */
public enum FloatOperation {
  ADD(0),
  SUBTRACT(1),
  MULTIPLY(2),
  DIVIDE(3);

  final int code;

  FloatOperation(int code) {
    this.code = code;
  }

  /** For checking a reply. */
  public float expected(float a, float b) {
    return switch (this) {
      case ADD -> a + b;
      case SUBTRACT -> a - b;
      case MULTIPLY -> a * b;
      case DIVIDE -> a / b;
    };
  }
}
