package io.faro.soak.sql;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Row;

/**
 * What is remembered of a sequence of rows, which may be too many to collect.
 *
 * @param sum of the rows' hashes, which is the same in any order
 * @param chain a hash that depends on their order
 */
record RowDigest(long rows, long sum, long chain, long descents) implements Serializable {
  private static final long MULTIPLIER = 0x9E3779B97F4A7C15L;

  static RowDigest of(Iterator<Row> rows) {
    long count = 0;
    long sum = 0;
    long chain = 0;
    long descents = 0;
    long last = Long.MIN_VALUE;
    while (rows.hasNext()) {
      Row row = rows.next();
      long hash = 0;
      for (int i = 0; i < row.length(); i++) {
        hash = Long.rotateLeft((hash + String.valueOf(row.get(i)).hashCode()) * MULTIPLIER, 31);
      }
      count++;
      sum += hash;
      chain = (chain + hash) * MULTIPLIER;
      if (row.get(0) instanceof Long key) {
        descents += key < last ? 1 : 0;
        last = key;
      }
    }
    return new RowDigest(count, sum, chain, descents);
  }

  /** Empty partitions do not count, since Spark drops those that it knows of. */
  static RowDigest of(JavaRDD<Row> rows) {
    return rows.mapPartitions(part -> List.of(of(part)).iterator()).collect().stream()
        .filter(part -> part.rows > 0)
        .reduce(new RowDigest(0, 0, 0, 0), RowDigest::then);
  }

  RowDigest then(RowDigest next) {
    return new RowDigest(
        rows + next.rows, sum + next.sum, chain * 31 + next.chain, descents + next.descents);
  }

  /** Equal for the same rows in any order. */
  String answer() {
    return rows + " rows, " + Long.toHexString(sum);
  }
}
