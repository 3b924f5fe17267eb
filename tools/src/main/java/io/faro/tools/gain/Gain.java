package io.faro.tools.gain;

import io.faro.tools.report.TextTable;

/** How many times as fast something would run on Faro, with the range in which that should lie. */
public record Gain(double likely, double low, double high) {
  /** Below this, the difference between two runs hides the gain. */
  private static final double LEAST_WORTHWHILE = 1.15;

  static final Gain NONE = new Gain(1, 1, 1);

  /** It keeps two decimals, which is more than is known. */
  public Gain {
    likely = rounded(likely);
    low = rounded(low);
    high = rounded(high);
  }

  private static double rounded(double factor) {
    return (double) Math.round(100 * factor) / 100;
  }

  boolean littleToGain() {
    return likely < LEAST_WORTHWHILE;
  }

  String range() {
    return factor(low) + " to " + factor(high);
  }

  static String factor(double gain) {
    return TextTable.format("%.1fx", gain);
  }
}
