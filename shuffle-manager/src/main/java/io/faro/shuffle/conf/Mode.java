package io.faro.shuffle.conf;

/** Whether Faro may leave blocks to TCP. */
public enum Mode {
  AUTO,
  REQUIRED,
  OFF
}
