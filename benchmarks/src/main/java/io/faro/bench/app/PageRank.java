package io.faro.bench.app;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.StreamSupport;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** The textbook PageRank on RDDs: group the links once, then join and reduce in every iteration. */
final class PageRank {
  private static final int PARTITIONS = 16;
  private static final int LINKS_PER_PAGE = 10;
  private static final int ITERATIONS = 3;

  /** Ranks are fixed-point, so that sums do not depend on the order in which blocks arrive. */
  private static final long ONE = 1L << 30;

  private PageRank() {}

  static String run(JavaSparkContext context, long pages) {
    JavaPairRDD<Long, long[]> links =
        context
            .parallelize(IntStream.range(0, PARTITIONS).boxed().toList(), PARTITIONS)
            .flatMapToPair(map -> generate(map, pages))
            .distinct()
            .groupByKey()
            .mapValues(
                targets ->
                    StreamSupport.stream(targets.spliterator(), false)
                        .mapToLong(Long::longValue)
                        .toArray())
            .cache();
    JavaPairRDD<Long, Long> ranks = links.mapValues(ignored -> ONE);
    for (int i = 0; i < ITERATIONS; i++) {
      ranks =
          links
              .join(ranks)
              .values()
              .flatMapToPair(page -> contributions(page._1(), page._2()))
              .reduceByKey(Long::sum)
              .mapValues(sum -> (15 * ONE + 85 * sum) / 100);
    }
    long answer = ranks.map(rank -> (rank._1() + 1) * rank._2()).fold(0L, Long::sum);
    links.unpersist(true);
    return Long.toString(answer);
  }

  /** Links start anywhere, and favour pages with low numbers. */
  private static Iterator<Tuple2<Long, Long>> generate(int map, long pages) {
    SplittableRandom random = new SplittableRandom(map);
    return LongStream.range(0, pages * LINKS_PER_PAGE / PARTITIONS)
        .mapToObj(
            ignored -> {
              double place = random.nextDouble();
              return new Tuple2<>(random.nextLong(pages), (long) (place * place * pages));
            })
        .iterator();
  }

  private static Iterator<Tuple2<Long, Long>> contributions(long[] targets, long rank) {
    List<Tuple2<Long, Long>> shares = new ArrayList<>(targets.length);
    for (long target : targets) {
      shares.add(new Tuple2<>(target, rank / targets.length));
    }
    return shares.iterator();
  }
}
