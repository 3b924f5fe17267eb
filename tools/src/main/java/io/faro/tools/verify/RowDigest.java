package io.faro.tools.verify;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * What is remembered of a sequence of rows, which may be too many to collect. The SQL fuzzer has
 * this class in its own jar too, so it uses nothing else of Faro's.
 *
 * @param sum of the rows' hashes, which is the same in any order
 * @param roundedSum the same with floating-point numbers rounded, since a sum of those depends on
 *     the order of its terms
 * @param chain a hash that depends on their order
 * @param keyChain the same for the chosen columns alone, rounded
 * @param cuts a hash of the partitions' sizes
 * @param descents how often the first column falls within a partition, if it holds longs
 */
public record RowDigest(
    long rows, long sum, long roundedSum, long chain, long keyChain, long cuts, long descents)
    implements Serializable {
  private static final long MULTIPLIER = 0x9E3779B97F4A7C15L;

  /** The rest of a double are about 8 digits. */
  private static final int ROUNDED_BITS = 26;

  /** It is no round number, so that no sum of money lies where the rounding turns. */
  private static final long ROUNDING = 0x278DDE7;

  public static RowDigest of(Iterator<Row> rows, int... keyColumns) {
    long count = 0;
    long sum = 0;
    long roundedSum = 0;
    long chain = 0;
    long keyChain = 0;
    boolean rounds = false;
    long descents = 0;
    long last = Long.MIN_VALUE;
    while (rows.hasNext()) {
      Row row = rows.next();
      if (count == 0) {
        rounds = row.schema() == null || row.schema().catalogString().contains("double");
      }
      long hash = hash(row, false);
      count++;
      sum += hash;
      roundedSum += rounds ? hash(row, true) : hash;
      long keys = 0;
      for (int column : keyColumns) {
        keys = XXH64.hashLong(hash(row.get(column), true), keys);
      }
      keyChain = (keyChain + keys) * MULTIPLIER;
      chain = (chain + hash) * MULTIPLIER;
      if (row.length() > 0 && row.get(0) instanceof Long key) {
        descents += key < last ? 1 : 0;
        last = key;
      }
    }
    return new RowDigest(count, sum, roundedSum, chain, keyChain, count, descents);
  }

  public static RowDigest of(JavaRDD<Row> rows) {
    return joined(rows.mapPartitions(part -> List.of(of(part)).iterator()).collect());
  }

  /** Empty partitions do not count, since Spark drops those that it knows of. */
  static RowDigest joined(List<RowDigest> partitions) {
    return partitions.stream()
        .filter(part -> part.rows > 0)
        .reduce(new RowDigest(0, 0, 0, 0, 0, 0, 0), RowDigest::then);
  }

  private static long hash(@Nullable Object value, boolean rounds) {
    long hash = 1;
    if (value instanceof Row row) {
      for (int i = 0; i < row.length(); i++) {
        hash = XXH64.hashLong(hash(row.get(i), rounds), hash);
      }
    } else if (value instanceof scala.collection.Map<?, ?> map) {
      for (var entries = map.iterator(); entries.hasNext(); ) {
        var entry = entries.next();
        hash += XXH64.hashLong(hash(entry._1(), rounds), hash(entry._2(), rounds));
      }
    } else if (value instanceof scala.collection.Iterable<?> array) {
      for (var elements = array.iterator(); elements.hasNext(); ) {
        hash = XXH64.hashLong(hash(elements.next(), rounds), hash);
      }
    } else if (value instanceof byte[] bytes) {
      hash = XXH64.hashUnsafeBytes(bytes, Platform.BYTE_ARRAY_OFFSET, bytes.length, 0);
    } else if (value instanceof Long || value instanceof Integer) {
      hash = XXH64.hashLong(((Number) value).longValue(), 0);
    } else if (rounds && value instanceof Double number && Double.isFinite(number)) {
      // Adding zero makes -0.0 positive.
      hash = XXH64.hashLong((Double.doubleToLongBits(number + 0.0) + ROUNDING) >> ROUNDED_BITS, 0);
    } else if (value != null) {
      hash = XXH64.hashUTF8String(UTF8String.fromString(value.toString()), 0);
    }
    return hash;
  }

  public RowDigest then(RowDigest next) {
    long shift = 1;
    for (long power = MULTIPLIER, left = next.rows; left > 0; power *= power, left >>= 1) {
      shift *= left % 2 == 1 ? power : 1;
    }
    return new RowDigest(
        rows + next.rows,
        sum + next.sum,
        roundedSum + next.roundedSum,
        chain * shift + next.chain,
        keyChain * shift + next.keyChain,
        cuts * 31 + next.cuts,
        descents + next.descents);
  }

  /** Equal for the same rows in any order. */
  public String answer() {
    return rows + " rows, " + Long.toHexString(sum);
  }
}
