package io.faro.moe;

/** When a kernel that stays on the GPU dispatches and combines batches of up to 32 tokens. */
public enum LowLatency {
  /** If every rank has its GPU to itself. */
  AUTO,
  /** On a shared GPU too. On the CPU this is an error. */
  ON,
  /** Never: every batch launches kernels. */
  OFF
}
