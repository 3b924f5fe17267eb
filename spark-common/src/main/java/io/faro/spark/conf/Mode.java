package io.faro.spark.conf;

/** Whether Faro may leave blocks to TCP. */
public enum Mode {
  AUTO,
  REQUIRED,
  OFF
}
