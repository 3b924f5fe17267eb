package io.faro.soak.shuffle.job;

import static io.faro.soak.shuffle.job.JobOperator.AGGREGATE_BY_KEY;
import static io.faro.soak.shuffle.job.JobOperator.BARRIER;
import static io.faro.soak.shuffle.job.JobOperator.COGROUP;
import static io.faro.soak.shuffle.job.JobOperator.GROUP_BY_KEY;
import static io.faro.soak.shuffle.job.JobOperator.PARTITION_BY;
import static io.faro.soak.shuffle.job.JobOperator.REDUCE_BY_KEY;
import static io.faro.soak.shuffle.job.JobOperator.SORT_BY_KEY;
import static io.faro.soak.shuffle.job.JobOperator.SORT_WITHIN_PARTITIONS;
import static io.faro.soak.shuffle.job.JobOperator.SQL_MERGE_JOIN;
import static io.faro.soak.shuffle.job.JobOperator.SQL_REPARTITION;
import static io.faro.soak.shuffle.job.JobOperator.SQL_SORT;
import static io.faro.soak.shuffle.job.JobOperator.SQL_WINDOW;

import io.faro.soak.shuffle.job.Keys.Skew;
import io.faro.soak.shuffle.job.Values.Sizes;
import java.util.List;
import java.util.SplittableRandom;

/** Draws the job of a seed, in a size that stock Spark nearly always passes in a few seconds. */
final class Generator {
  private static final int KB = 1 << 10;
  private static final int MB = 1 << 20;
  private static final int MOST_PARTITIONS = 20_000;

  /** With more partitions than this, Spark's sorting writers replace its bypass writer. */
  private static final int BYPASS_LIMIT = 200;

  private static final List<Kind> KINDS = List.of(Kind.values());
  private static final List<JobOperator> OPERATORS = List.of(JobOperator.values());

  /** Seeds take the places in turn: one for each kind, and a mixed job for each operator. */
  private static final int PLACES = KINDS.size() + OPERATORS.size();

  private final SplittableRandom random;
  private final Environment environment;
  private final int place;
  private final long round;

  Generator(long seed) {
    random = new SplittableRandom(seed);
    environment = Environment.of(seed);
    // The stride spreads the heavy kinds among the light ones.
    place = (int) (seed % PLACES * 7 % PLACES);
    round = seed / PLACES;
  }

  Job job() {
    Kind kind = place < KINDS.size() ? KINDS.get(place) : Kind.MIXED;
    ShuffleQuery query =
        switch (kind) {
          case MIXED -> mixed(place == 0 ? pick(JobOperator.values()) : operatorOfPlace());
          case COALESCE -> coalesce();
          case HUGE_RECORD -> hugeRecord();
          case BULK -> bulk();
          case ZIPF -> zipf();
          case LARGE_LATE -> largeLate();
          case SHARED_OBJECT -> sharedObject();
          case ODD_KEYS -> oddKeys();
          case SPILL -> spill();
        };
    boolean hasRoom = kind == Kind.MIXED || kind == Kind.SPILL || kind == Kind.BULK;
    return new Job(
        kind,
        query,
        hasRoom && random.nextInt(4) == 0 ? noise(4, 60 * MB) : null,
        hasRoom && random.nextInt(4) == 0
            ? mixed(pick(PARTITION_BY, GROUP_BY_KEY, REDUCE_BY_KEY, SORT_WITHIN_PARTITIONS))
            : null);
  }

  private JobOperator operatorOfPlace() {
    return OPERATORS.get(place - KINDS.size());
  }

  private ShuffleQuery mixed(JobOperator operator) {
    if (operator == BARRIER) {
      int maps = RddPlans.BARRIER_LEAD + Math.min(environment.slots(), 3);
      return query(BARRIER, noise(maps, bulkBytes(random.nextInt(120, 200) * MB)), few());
    }
    Keys keys = new Keys(pick(Keys.Type.values()), spread(1, 100_000), pick(Skew.values()));
    // Spark never spills less than 5 MB, so its answer for ambiguous keys is one and the same.
    boolean mustNotSpill = keys.type().isAmbiguous() && operator.combines();
    int bytes = mustNotSpill ? MB : spread(4 * MB, 48 * MB);
    Values values =
        new Values(
            pick(Values.Type.NOISE, Values.Type.COMPRESSIBLE),
            pick(Sizes.values()),
            random.nextInt(10) == 0 ? 0 : spread(4, mustNotSpill ? KB : MB));
    int count = Math.min(bytes / (values.typicalSize() + 100), 100_000);
    int maps = spread(1, 12);
    JobRecords input = records(maps, count + maps, keys, values, random.nextInt(3) == 0);
    boolean adaptive = operator.isSql() && random.nextBoolean();
    // Spark's range partitioner ignores the comparator above 128 partitions.
    if (random.nextInt(3) != 0 || operator == SORT_BY_KEY || (operator.isSql() && !adaptive)) {
      return new ShuffleQuery(operator, input, few(), 0, adaptive);
    }
    return adaptive
        ? new ShuffleQuery(operator, input, spread(BYPASS_LIMIT + 1, MOST_PARTITIONS), 0, true)
        : new ShuffleQuery(operator, input, spread(BYPASS_LIMIT + 1, 600), spread(1, 8), false);
  }

  private ShuffleQuery coalesce() {
    Values values = new Values(Values.Type.NOISE, Sizes.RANDOM, 32);
    // A task takes time in the square of its readers, since Spark merges their metrics.
    boolean widest = round % 4 == 1;
    // Over TCP each block that holds a record costs a round trip.
    int count = environment.route().isMapped() ? 10_000 : 600;
    return new ShuffleQuery(
        pick(PARTITION_BY, SQL_REPARTITION),
        records(2, count, longs(1_000_000), values, false),
        widest ? MOST_PARTITIONS : spread(3500, 5000),
        widest ? 16 : 1,
        false);
  }

  private ShuffleQuery hugeRecord() {
    // Rows are copied more often than objects, so stock Spark needs them smaller.
    JobOperator operator =
        inTurn(PARTITION_BY, SQL_REPARTITION, GROUP_BY_KEY, SORT_WITHIN_PARTITIONS);
    int size = operator == PARTITION_BY ? 100 * MB : spread(10, operator.isSql() ? 40 : 70) * MB;
    Values values = new Values(Values.Type.NOISE, Sizes.RARE_HUGE, size);
    return query(operator, records(2, 2000, longs(1000), values, false), few());
  }

  private ShuffleQuery bulk() {
    return query(pick(PARTITION_BY, SQL_REPARTITION), noise(8, bulkBytes(400 * MB)), 8);
  }

  /**
   * Spark measures a table of up to 89 keys in full, and spills in time. Of a larger one it takes
   * samples, which miss the heavy keys, so then it passes only if all groups fit in the heap.
   */
  private ShuffleQuery zipf() {
    Values values = new Values(Values.Type.SPARSE, Sizes.FIXED, 8 * KB);
    JobRecords input =
        round % 2 == 0
            ? records(1, 100_000, new Keys(Keys.Type.LONGS, 89, Skew.FEW_HEAVY), values, false)
            : records(
                4,
                40_000,
                new Keys(Keys.Type.LONGS, spread(100, 100_000), Skew.ZIPF),
                values,
                false);
    return query(GROUP_BY_KEY, input, 1);
  }

  private ShuffleQuery largeLate() {
    Values values = new Values(Values.Type.SPARSE, Sizes.LARGE_LATE, 480 * KB);
    return query(
        pick(SORT_BY_KEY, SORT_WITHIN_PARTITIONS),
        records(1, random.nextInt(1600, 2200), longs(1_000_000), values, false),
        1);
  }

  private ShuffleQuery sharedObject() {
    Values values = new Values(Values.Type.SHARING, Sizes.FIXED, 0);
    return query(
        inTurn(SORT_WITHIN_PARTITIONS, GROUP_BY_KEY, SORT_BY_KEY, AGGREGATE_BY_KEY),
        records(2, 100_000, longs(20_000), values, false),
        spread(1, 2));
  }

  private ShuffleQuery oddKeys() {
    Keys.Type type = inTurn(Keys.Type.DOUBLES, Keys.Type.MIXED_NUMBERS, Keys.Type.TUPLES);
    Keys keys = new Keys(type, spread(6, 60), Skew.UNIFORM);
    Values values = new Values(Values.Type.NOISE, Sizes.RANDOM, 16);
    return query(
        pick(REDUCE_BY_KEY, AGGREGATE_BY_KEY),
        records(spread(1, 4), 2000, keys, values, random.nextBoolean()),
        // Only with a power of two do both zeros go to one partition.
        pick(1, 2, 4));
  }

  private ShuffleQuery spill() {
    JobOperator operator =
        inTurn(
            SORT_WITHIN_PARTITIONS,
            SQL_MERGE_JOIN,
            AGGREGATE_BY_KEY,
            SQL_WINDOW,
            COGROUP,
            SQL_SORT,
            GROUP_BY_KEY);
    Keys keys =
        new Keys(pick(Keys.Type.LONGS, Keys.Type.STRINGS, Keys.Type.COLLIDING), 5000, Skew.UNIFORM);
    Values values =
        new Values(
            Values.Type.COMPRESSIBLE, pick(Sizes.RANDOM, Sizes.GROWING, Sizes.SHRINKING), 8 * KB);
    return query(operator, records(spread(1, 4), 40_000, keys, values, true), spread(1, 2));
  }

  /** Encryption is several times slower than all else that a job does. */
  private int bulkBytes(int bytes) {
    return environment.encrypted() ? bytes / 8 : bytes;
  }

  private JobRecords noise(int maps, int bytes) {
    Values values = new Values(Values.Type.NOISE, Sizes.FIXED, 16 * KB);
    return records(maps, bytes / values.largest(), longs(1_000_000), values, false);
  }

  private JobRecords records(int maps, int count, Keys keys, Values values, boolean nulls) {
    return new JobRecords(random.nextLong(), maps, count / maps, keys, values, nulls);
  }

  private static Keys longs(int count) {
    return new Keys(Keys.Type.LONGS, count, Skew.UNIFORM);
  }

  private static ShuffleQuery query(JobOperator operator, JobRecords input, int partitions) {
    return new ShuffleQuery(operator, input, partitions, 0, false);
  }

  /** A number of partitions for which Spark's bypass writer has the descriptors. */
  private int few() {
    return spread(1, Math.min(32, environment.filesPerTask()));
  }

  /** Each order of magnitude is as likely as the next. Both ends are included. */
  private int spread(int least, int most) {
    return (int) (least * StrictMath.pow((most + 1.0) / least, random.nextDouble()));
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  @SafeVarargs
  private <T> T inTurn(T... choices) {
    return choices[(int) (round % choices.length)];
  }
}
