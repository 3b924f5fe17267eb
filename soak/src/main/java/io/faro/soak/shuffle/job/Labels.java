package io.faro.soak.shuffle.job;

import java.util.Locale;

/** How constants and sizes are printed. */
public final class Labels {
  private Labels() {}

  public static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  static String ofBytes(int bytes) {
    if (bytes >= 10 << 20) {
      return (bytes >> 20) + " MB";
    }
    return bytes >= 10 << 10 ? (bytes >> 10) + " KB" : bytes + " B";
  }
}
