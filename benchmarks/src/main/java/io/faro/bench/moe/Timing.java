package io.faro.bench.moe;

import io.faro.bench.report.Spread;
import java.util.List;

/**
 * One operation of one case, done one way.
 *
 * @param bytes the fewest that it must move; on the transport path, those that cross
 * @param baselineRate the bytes in a microsecond of the copy that it is compared with
 */
record Timing(
    String shape,
    String operation,
    String way,
    double microseconds,
    long bytes,
    String baseline,
    double baselineRate) {
  static final String DEVICE_COPY = "device copy";

  static double median(List<Double> turns) {
    return Spread.of(turns.stream().mapToDouble(Double::doubleValue)).median();
  }
}
