package io.faro.shuffle.fetch;

/**
 * Blocks that take one path to a task, one after another. There is one for each of the mapped, the
 * remote and the TCP blocks. Only the thread that reads the shuffle uses it.
 */
public interface BlockSource extends AutoCloseable {
  /** Moves to the next block. One that cannot be had here is handed to {@link BlockOutcomes}. */
  boolean next();

  /** Copies 1 to {@code length} bytes of the current block, or returns -1 at its end. */
  int read(byte[] target, int offset, int length);

  /**
   * Fails the task for the current block: part of it has been used, so it is too late for another
   * path.
   */
  RuntimeException fail(Throwable cause);

  @Override
  void close();
}
