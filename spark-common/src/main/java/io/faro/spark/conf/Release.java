package io.faro.spark.conf;

import java.util.Objects;

/** This build of Faro. It needs no Spark. */
public final class Release {
  /** From the jar's manifest. */
  public static final String VERSION =
      Objects.requireNonNullElse(
          Release.class.getPackage().getImplementationVersion(), "(unpackaged)");

  private Release() {}
}
