package io.faro.bench.differential.job;

import java.util.concurrent.CompletableFuture;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/** A query and what runs beside it, all of which follows from a seed. */
public final class Job {
  private final Kind kind;
  final Query query;
  final @Nullable Records cached;
  final @Nullable Query concurrent;

  Job(Kind kind, Query query, @Nullable Records cached, @Nullable Query concurrent) {
    this.kind = kind;
    this.query = query;
    this.cached = cached;
    this.concurrent = concurrent;
  }

  public static Job of(long seed) {
    return new Generator(seed).job();
  }

  public Kind kind() {
    return kind;
  }

  public Operator operator() {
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
    Query other = concurrent;
    if (other == null) {
      return query.answer(spark);
    }
    CompletableFuture<String> beside = CompletableFuture.supplyAsync(() -> other.answer(spark));
    return query.answer(spark) + "; concurrent " + beside.join();
  }

  @Override
  public String toString() {
    return Names.of(kind)
        + ": "
        + query
        + (cached == null ? "" : ", beside a cache")
        + (concurrent == null ? "" : ", beside " + Names.of(concurrent.operator()));
  }
}
