package io.faro.soak.shuffle.job;

import java.io.Serializable;
import java.util.Iterator;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/**
 * The input of a job, which tasks make one record at a time.
 *
 * @param nulls whether some keys and some values are null
 */
record JobRecords(long seed, int maps, int perMap, Keys keys, Values values, boolean nulls)
    implements Serializable {
  private static final int NULL_ODDS = 20;

  Iterator<Tuple2<Object, Object>> of(int map) {
    SplittableRandom random = new SplittableRandom(seed + map);
    return IntStream.range(0, perMap)
        .mapToObj(
            index -> {
              Object key = keys.draw(index, perMap, random);
              Object value = values.make(values.size(map, index, perMap, random), random);
              return new Tuple2<>(isNull(random) ? null : key, isNull(random) ? null : value);
            })
        .iterator();
  }

  private boolean isNull(SplittableRandom random) {
    return nulls && random.nextInt(NULL_ODDS) == 0;
  }

  JavaPairRDD<Object, Object> rdd(JavaSparkContext context) {
    return tasks(context, maps).flatMapToPair(this::of);
  }

  /** Each partition holds its own number. */
  static JavaRDD<Integer> tasks(JavaSparkContext context, int count) {
    return context.parallelize(IntStream.range(0, count).boxed().toList(), count);
  }

  /** Fewer records with the same kind of keys, for the other side of a join. */
  JobRecords otherSide() {
    return new JobRecords(~seed, 2, perMap / 8, keys, values, nulls);
  }

  @Override
  public String toString() {
    return "%dx%d of %s, %s%s".formatted(maps, perMap, values, keys, nulls ? ", nulls" : "");
  }
}
