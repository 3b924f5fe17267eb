package io.faro.moe.exchange.group;

/** Whether a rank's small batches go to a resident kernel. */
public enum ResidentPolicy {
  NEVER,
  IF_ALONE,
  ALWAYS
}
