package io.faro.soak.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;

/**
 * A query with its settings and its action.
 *
 * @param observed the table that the query names {@link #OBSERVED}, or empty
 */
record FuzzedJob(
    String sql,
    Set<String> features,
    Map<String, String> settings,
    Action action,
    String observed,
    boolean isLarge) {
  /** The view of one table through {@code observe}. */
  static final String OBSERVED = "observed";

  static final String ADAPTIVE = "spark.sql.adaptive.enabled";
  static final String COALESCING = "spark.sql.adaptive.coalescePartitions.enabled";
  static final String BROADCASTS = "spark.sql.autoBroadcastJoinThreshold";
  static final String PARTITIONS = "spark.sql.shuffle.partitions";
  static final String WHOLE_STAGE = "spark.sql.codegen.wholeStage";

  /** Spark's radix sort moves another row for each null key, which reorders equal keys. */
  static final String RADIX_SORT = "spark.sql.sort.enableRadixSort";

  static final String RULES = "spark.faro.sql.enabled";

  static FuzzedJob small(List<Relation> tables, QueryPattern pattern, SplittableRandom random) {
    List<Relation> named = new ArrayList<>(tables);
    String observed = "";
    if (random.nextInt(12) == 0) {
      Relation table = named.remove(random.nextInt(named.size()));
      observed = table.sql();
      named.add(new Relation(OBSERVED, table.columns()));
    }
    RandomQuery query = new RandomQuery(named, pattern, random);
    // Compiling takes most of the time of so small a query.
    // Without it, Spark's own min or max of strings with a collation points into rows that change.
    boolean compiled = random.nextInt(3) == 0 || query.sql.contains("lower(m");
    Map<String, String> settings = new TreeMap<>();
    settings.put(ADAPTIVE, "" + (random.nextInt(3) > 0));
    settings.put(COALESCING, "" + random.nextBoolean());
    settings.put(WHOLE_STAGE, "" + (compiled && random.nextInt(4) > 0));
    settings.put("spark.sql.codegen.factoryMode", compiled ? "CODEGEN_ONLY" : "NO_CODEGEN");
    settings.put("spark.sql.ansi.enabled", "" + random.nextBoolean());
    settings.put(BROADCASTS, random.nextInt(3) == 0 ? "1k" : "-1");
    settings.put(PARTITIONS, "" + random.nextInt(1, 4));
    settings.put(RULES, "always");
    List<Action> others =
        List.of(
            Action.TAKEN_TWICE_AS_AN_RDD, Action.SPLIT_WITH_A_SEED, Action.CACHED, Action.WRITTEN);
    Action action =
        observed.isEmpty() && random.nextInt(3) == 0
            ? others.get(random.nextInt(others.size()))
            : Action.COLLECTED;
    FuzzedJob job = new FuzzedJob(query.sql, query.features, settings, action, observed, false);
    settings.put(RADIX_SORT, "" + !job.fixesOrder());
    // Its first hash map takes no null key, so such groups come out after the others.
    settings.put("spark.sql.codegen.aggregate.map.twolevel.enabled", "" + !job.fixesOrder());
    return job;
  }

  boolean isAdaptive() {
    return !"false".equals(settings.get(ADAPTIVE));
  }

  /** Whether Spark's plan depends on no size that it measures, so that every row has its place. */
  boolean fixesOrder() {
    return !isLarge
        && (!isAdaptive()
            || ("-1".equals(settings.get(BROADCASTS)) && "false".equals(settings.get(COALESCING))));
  }
}
