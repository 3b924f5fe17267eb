package io.faro.moe.exchange;

/** Whether a rank's small batches go to a resident kernel. */
public enum Residency {
  NEVER,
  IF_ALONE,
  ALWAYS
}
