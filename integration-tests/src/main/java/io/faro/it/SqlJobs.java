package io.faro.it;

import io.faro.harness.Answers;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Every kind of SQL shuffle. An adaptive job's answer ends with whether its plan did adapt. */
final class SqlJobs {
  private static final String SALES =
      "(select id, id % 1009 as shop, if(id % 11 = 0, null, repeat(hex(xxhash64(id)), id % 4)) as note from range(0, 120000, 1, 6))";
  private static final String DIGEST = "select count(*), bit_xor(xxhash64(*)) from ";

  private SqlJobs() {}

  static void addTo(Map<String, Function<SparkSession, String>> jobs) {
    jobs.put(
        "sqlRepartition",
        query(
            "%s(select spark_partition_id(), * from (select /*+ repartition(7, shop) */ * from %s))"
                .formatted(DIGEST, SALES)));
    jobs.put(
        "sqlRoundRobinOfNoColumns",
        query("select count(*) from (select /*+ repartition(3) */ * from " + SALES + ")"));
    jobs.put(
        "sqlWindow",
        query(
            "%s(select *, lag(note) over (partition by shop order by id) from %s)"
                .formatted(DIGEST, SALES)));
    jobs.put(
        "sqlWideRows",
        query(
            DIGEST
                + "(select /*+ repartition(3, id) */ * from (select id, repeat(hex(xxhash64(id)), id * 500) from range(0, 60, 1, 6)))"));
    jobs.put(
        "sqlOrderBy",
        spark ->
            Integer.toString(
                spark
                    .sql("select * from " + SALES + " order by note desc, id")
                    .collectAsList()
                    .toString()
                    .hashCode()));
    jobs.put(
        "adaptiveCoalesce",
        adaptive(
            "AQEShuffleRead coalesced",
            Map.of(),
            "select shop, max(note), sum(id) from " + SALES + " group by shop"));
    jobs.put(
        "adaptiveSkew",
        adaptive(
            "skew=true",
            Map.of(
                "spark.sql.autoBroadcastJoinThreshold", "-1",
                "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "32k",
                "spark.sql.adaptive.advisoryPartitionSizeInBytes", "128k"),
            "%s(select * from %s s join range(0, 2000, 1, 3) r on if(s.id %% 4 > 0, 5, shop) = r.id)"
                .formatted(DIGEST, SALES)));
    jobs.put(
        "adaptiveLocalRead",
        adaptive(
            "AQEShuffleRead local",
            Map.of(
                "spark.sql.autoBroadcastJoinThreshold", "-1",
                "spark.sql.adaptive.autoBroadcastJoinThreshold", "100k"),
            DIGEST + "(select * from " + SALES + " s join range(0, 500, 1, 3) r on shop = r.id)"));
  }

  private static Function<SparkSession, String> query(String text) {
    return spark -> spark.sql(text).collectAsList().toString();
  }

  private static Function<SparkSession, String> adaptive(
      String inPlan, Map<String, String> settings, String text) {
    return shared -> {
      SparkSession spark = shared.newSession();
      settings.forEach(spark.conf()::set);
      Dataset<Row> result = spark.sql(text);
      return Answers.digest(result.collectAsList())
          + ", adapted: "
          + result.queryExecution().executedPlan().toString().contains(inPlan);
    };
  }
}
