package io.faro.soak.shuffle.job;

import java.util.List;

/**
 * What is fixed when an application starts. Consecutive seeds share one, to save starts.
 *
 * @param threads task threads in each executor
 * @param codec a name that Spark knows, or {@link #NO_CODEC}
 */
public record Environment(
    BlockRoute route,
    int threads,
    int offHeapMb,
    int descriptors,
    boolean kryo,
    String codec,
    boolean encrypted) {
  public static final int SEEDS = 15;
  public static final String NO_CODEC = "none";

  /** For Spark's jars, sockets and logs. */
  private static final int STANDING_DESCRIPTORS = 380;

  private static final List<BlockRoute> ROUTES =
      List.of(
          BlockRoute.LOCAL,
          BlockRoute.MAPPED_PEERS,
          BlockRoute.LOCAL,
          BlockRoute.READ_AND_WRITE,
          BlockRoute.LOCAL,
          BlockRoute.TCP_FALLBACK);
  private static final List<Integer> THREADS = List.of(2, 4, 1, 2, 8, 3, 6, 1, 5, 7, 4);
  private static final List<String> CODECS = List.of("lz4", "zstd", "snappy", "lzf", NO_CODEC);

  /** Each part cycles, so a run misses no value. The periods differ, so the pairs change. */
  public static Environment of(long seed) {
    long turn = seed / SEEDS;
    return new Environment(
        cycle(ROUTES, turn),
        cycle(THREADS, turn),
        turn % 4 < 2 ? 0 : 128,
        turn % 13 % 2 == 0 ? 1024 : 512,
        turn % 9 != 4 && turn % 9 != 8,
        cycle(CODECS, turn),
        turn % 7 == 2 || turn % 7 == 5);
  }

  private static <T> T cycle(List<T> values, long turn) {
    return values.get((int) (turn % values.size()));
  }

  int slots() {
    return route.executors() * threads;
  }

  /** Spark's bypass writer opens a file for each reducer, in every task at once. */
  int filesPerTask() {
    return (descriptors - STANDING_DESCRIPTORS) / threads;
  }

  @Override
  public String toString() {
    return "%s, %d threads, %s, %d descriptors, %s, %s%s"
        .formatted(
            Labels.of(route),
            threads,
            offHeapMb == 0 ? "on-heap" : offHeapMb + " MB off-heap",
            descriptors,
            kryo ? "Kryo" : "Java serializer",
            codec.equals(NO_CODEC) ? "no compression" : codec,
            encrypted ? ", encrypted" : "");
  }
}
