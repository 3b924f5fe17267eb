package io.faro.harness;

import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.StringJoiner;
import java.util.UUID;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Reduces a result to a line that is equal for equal results. */
public final class Answers {
  /** A floating-point sum depends on the order in which blocks arrive, in its last digits. */
  private static final MathContext FLOATING_DIGITS = new MathContext(8);

  private Answers() {}

  /** The order of the rows does not count, since SQL leaves it open among ties. */
  public static String digest(List<Row> rows) {
    List<String> lines = rows.stream().map(Answers::line).sorted().toList();
    return rows.size()
        + " rows, "
        + UUID.nameUUIDFromBytes(String.join("\n", lines).getBytes(StandardCharsets.UTF_8));
  }

  private static String line(Row row) {
    StringJoiner line = new StringJoiner("|");
    for (int i = 0; i < row.length(); i++) {
      line.add(
          row.get(i) instanceof Double number && Double.isFinite(number)
              ? new BigDecimal(number, FLOATING_DIGITS).stripTrailingZeros().toString()
              : String.valueOf(row.get(i)));
    }
    return line.toString();
  }

  /** For results that are too large to collect. They must be equal byte for byte, in any order. */
  public static String digestInTasks(Dataset<Row> query) {
    long hashes =
        query
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapPartitions(
                rows -> {
                  long sum = 0;
                  while (rows.hasNext()) {
                    sum += Integer.toUnsignedLong(rows.next().hashCode());
                  }
                  return List.of(sum).iterator();
                })
            .fold(0L, Long::sum);
    return Long.toHexString(hashes);
  }
}
