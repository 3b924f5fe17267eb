package io.faro.tools.check;

/**
 * What one executor found when it read from another.
 *
 * @param path the transport that worked, or "tcp" if a shuffle would fall back
 * @param detail the figures, or why none worked
 */
record PairResult(String reader, String readersHost, String owner, String path, String detail)
    implements CheckResult {
  static final String TCP = "tcp";
}
