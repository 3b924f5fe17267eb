package io.faro.moe.spark;

import static java.util.Objects.requireNonNull;

import io.faro.moe.MoeContext;
import java.io.Serializable;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.util.CollectionAccumulator;
import org.apache.spark.util.LongAccumulator;

/**
 * What a stage's ranks have done. These are accumulators named {@code faro.moe.*}, so Spark's UI,
 * REST API and event log have them too. Ranks that run again count again.
 */
public final class MoeMetrics implements Serializable {
  private static final long serialVersionUID = 1;

  /** What a rank's thread can be busy with. */
  enum Phase {
    OPEN,
    INPUT,
    DEVICE,
    OUTPUT
  }

  private final LongAccumulator[] load;
  private final EnumMap<Phase, LongAccumulator> milliseconds = new EnumMap<>(Phase.class);
  private final CollectionAccumulator<String> ranks;

  MoeMetrics(SparkContext spark, int experts) {
    load = new LongAccumulator[experts];
    Arrays.setAll(load, expert -> spark.longAccumulator("faro.moe.expert." + expert + ".tokens"));
    for (Phase phase : Phase.values()) {
      milliseconds.put(phase, spark.longAccumulator("faro.moe." + nameOf(phase) + ".ms"));
    }
    ranks = spark.collectionAccumulator("faro.moe.ranks");
  }

  private static String nameOf(Phase phase) {
    return phase.name().toLowerCase(Locale.ROOT);
  }

  void addRank(MoeContext context) {
    ranks.add(
        "rank %s: %s (%s), paths %s"
                .formatted(context.rank(), context.backend(), context.deviceName(), context.paths())
            + (context.ranksOnThisGpu().isEmpty()
                ? ""
                : ", on the same GPU as the ranks " + context.ranksOnThisGpu()));
  }

  void addLoad(int expert, long tokens) {
    load[expert].add(tokens);
  }

  void addTime(Phase phase, long nanos) {
    requireNonNull(milliseconds.get(phase)).add(nanos / 1_000_000);
  }

  /** The tokens that each expert got. */
  public long[] loadPerExpert() {
    return Arrays.stream(load).mapToLong(LongAccumulator::sum).toArray();
  }

  /** A line for each rank, with its back end and its path to each other rank. */
  public List<String> ranks() {
    return ranks.value().stream().sorted().toList();
  }

  /**
   * Summed over the ranks' threads: "open" with the loading of weights, "input" and "output" for
   * rows and their shuffles, and "device" for starting work and waiting for it or for peers.
   */
  public Map<String, Long> milliseconds() {
    Map<String, Long> named = new LinkedHashMap<>();
    milliseconds.forEach((phase, sum) -> named.put(nameOf(phase), sum.sum()));
    return named;
  }
}
