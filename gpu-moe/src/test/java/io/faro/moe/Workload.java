package io.faro.moe;

import java.util.SplittableRandom;

/** Every rank's batch, from a seed, so that any rank can work out what it must receive. */
@SuppressWarnings("ArrayRecordComponent") // They are never compared.
record Workload(MoeConfig config, int[] counts, long seed, Routing routing) {
  interface Routing {
    int expert(SplittableRandom random, int rank, int token, int choice);
  }

  record Batch(int count, float[] tokens, int[] ids, float[] weights) {}

  /** Any experts, repeats and -1 among them. */
  static Workload random(MoeConfig config, long seed, int... counts) {
    return new Workload(
        config,
        counts,
        seed,
        (random, rank, token, choice) -> random.nextInt(-1, config.experts()));
  }

  Batch of(int rank) {
    SplittableRandom random = new SplittableRandom(seed * 1000 + rank);
    int count = counts[rank];
    float[] tokens = new float[count * config.hidden()];
    for (int i = 0; i < tokens.length; i++) {
      tokens[i] = (float) random.nextDouble(-2, 2) * (1 + i / 128 % 3);
    }
    int[] ids = new int[count * config.topK()];
    float[] weights = new float[ids.length];
    for (int i = 0; i < ids.length; i++) {
      ids[i] = routing.expert(random, rank, i / config.topK(), i % config.topK());
      weights[i] = ids[i] == -1 ? Float.NaN : (float) random.nextDouble(0.05, 1);
    }
    return new Batch(count, config.type().decode(config.type().encode(tokens)), ids, weights);
  }

  /** What an expert makes of a value. It differs for each, so a row at the wrong expert shows. */
  static double apply(int expert, double value) {
    return value * (1 + expert % 5 / 4.0) + expert % 64 / 16.0;
  }
}
