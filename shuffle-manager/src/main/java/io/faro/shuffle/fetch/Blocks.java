package io.faro.shuffle.fetch;

/** A task's blocks, one after another, as they are stored: compressed, and perhaps encrypted. */
public interface Blocks {
  /** Moves to the next block. Blocks that cannot be had here go to the task's fallback instead. */
  boolean next();

  /** Copies 1 to {@code length} bytes of the current block, or returns -1 at its end. */
  int read(byte[] target, int offset, int length);

  /**
   * Throws FetchFailed for the current block: part of it has been used, so it is too late for TCP.
   */
  RuntimeException fail(Throwable cause);
}
