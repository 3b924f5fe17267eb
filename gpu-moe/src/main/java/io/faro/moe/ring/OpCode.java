package io.faro.moe.ring;

import io.faro.moe.backend.KernelJob;

/** The codes of requests. */
final class OpCode {
  static final int INLINE = 1;
  static final int VECTOR = 2;
  static final int COPY = 3;
  static final int RELAY = 4;
  static final int LAYOUT = 5;
  static final int SCATTER = 6;
  static final int EXPAND = 7;
  static final int REDUCE = 8;
  static final int GATHER = 9;

  private OpCode() {}

  static int of(KernelJob.Kernel kernel) {
    return switch (kernel) {
      case LAYOUT -> LAYOUT;
      case SCATTER -> SCATTER;
      case EXPAND -> EXPAND;
      case REDUCE -> REDUCE;
      case GATHER -> GATHER;
    };
  }
}
