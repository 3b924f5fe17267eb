package io.faro.sql.partial;

import io.faro.sql.estimate.Groups;
import io.faro.sql.rule.Planning;
import java.util.Locale;

/**
 * Whether a partial aggregate pays. Spark's operator cannot give up, so it takes evidence.
 *
 * @param reason for users, either way
 */
public record Reduction(boolean pays, String reason) {
  /** See {@link Groups#rowsPerGroup}. */
  public static Reduction of(
      Groups groups, double leastRowsPerGroup, double partnerRows, Planning planning) {
    if (planning.isForced()) {
      return new Reduction(true, "the rule is forced on");
    } else if (groups.scannedRows() < Groups.LEAST_ROWS || groups.rows() < Groups.LEAST_ROWS / 4) {
      return new Reduction(
          false,
          groups.scannedRows() == 0
              ? "nothing shows how many rows it has"
              : "it has too few rows to gain from that");
    }
    double rows = groups.rowsPerGroup(leastRowsPerGroup, partnerRows);
    return rows >= leastRowsPerGroup
        ? new Reduction(
            true,
            String.format(
                Locale.ROOT, "about %,.0f rows or more of a task fall into each group", rows))
        : new Reduction(false, "nothing shows that enough of its rows fall into each group");
  }
}
