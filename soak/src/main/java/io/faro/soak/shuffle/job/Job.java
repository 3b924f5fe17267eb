package io.faro.soak.shuffle.job;

import java.util.concurrent.CompletableFuture;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/** A query and what runs beside it, all of which follows from a seed. */
public record Job(
    Kind kind, ShuffleQuery query, @Nullable JobRecords cached, @Nullable ShuffleQuery concurrent) {
  public static Job of(long seed) {
    return new Generator(seed).job();
  }

  public JobOperator operator() {
    return query.operator();
  }

  /** Runs it. The answer covers the concurrent query, and the cached data as it is afterwards. */
  public String answer(SparkSession spark) {
    if (cached == null) {
      return queries(spark);
    }
    JavaPairRDD<Object, Object> kept =
        cached
            .rdd(JavaSparkContext.fromSparkContext(spark.sparkContext()))
            .persist(StorageLevel.MEMORY_ONLY());
    kept.count();
    String answer = queries(spark) + "; cached " + Digest.of(kept, false, 0);
    kept.unpersist(true);
    return answer;
  }

  private String queries(SparkSession spark) {
    ShuffleQuery other = concurrent;
    if (other == null) {
      return query.answer(spark);
    }
    CompletableFuture<String> beside = CompletableFuture.supplyAsync(() -> other.answer(spark));
    return query.answer(spark) + "; concurrent " + beside.join();
  }

  @Override
  public String toString() {
    return Labels.of(kind)
        + ": "
        + query
        + (cached == null ? "" : ", beside a cache")
        + (concurrent == null ? "" : ", beside " + Labels.of(concurrent.operator()));
  }
}
