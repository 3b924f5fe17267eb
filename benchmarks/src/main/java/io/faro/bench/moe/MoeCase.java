package io.faro.bench.moe;

import io.faro.moe.ElementType;
import io.faro.moe.MoeConfig;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Tokens of bf16, and a routing. With {@code zipf}, expert n is chosen in proportion to 1/n. */
record MoeCase(String name, int tokens, int hidden, int topK, int experts, boolean zipf) {
  static final List<MoeCase> ALL =
      List.of(
          large(128),
          large(4096),
          large(16_384),
          new MoeCase("mixtral", 16_384, 4096, 2, 8, false),
          new MoeCase("olmoe", 16_384, 2048, 8, 64, false),
          new MoeCase("hidden-2880", 16_384, 2880, 4, 128, false),
          new MoeCase("zipf", 16_384, 7168, 8, 256, true));

  static MoeCase large(int tokens) {
    return new MoeCase(Integer.toString(tokens), tokens, 7168, 8, 256, false);
  }

  MoeConfig config(int ranks) {
    return MoeConfig.of(ranks, experts, topK, hidden, tokens, ElementType.BF16);
  }

  /** Each token is read or written once, and so is each of its rows. */
  long fewestBytes(boolean fp8) {
    return (long) tokens
        * (2L * hidden + (long) topK * (fp8 ? hidden + 4 * ((hidden + 127) / 128) : 2 * hidden));
  }

  /** Distinct experts for each token. */
  ByteBuffer ids(int rank) {
    double[] ends =
        IntStream.rangeClosed(1, experts).mapToDouble(n -> zipf ? 1.0 / n : 1).toArray();
    Arrays.parallelPrefix(ends, Double::sum);
    SplittableRandom random = new SplittableRandom(rank);
    ByteBuffer ids = ByteBuffer.allocate(4 * tokens * topK).order(ByteOrder.LITTLE_ENDIAN);
    for (int token = 0; token < tokens; token++) {
      random
          .doubles(0, ends[experts - 1])
          .mapToInt(point -> Math.abs(Arrays.binarySearch(ends, point) + 1))
          .distinct()
          .limit(topK)
          .forEach(ids::putInt);
    }
    return ids.flip();
  }
}
