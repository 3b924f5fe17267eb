package io.faro.tools.check;

/**
 * What one executor found when it read from another.
 *
 * @param path the transport that worked, or "tcp"
 * @param detail the figures, or why none worked
 * @param failed whether a transport should have worked and did not
 */
record PairResult(
    String reader, String readersHost, String owner, String path, String detail, boolean failed)
    implements CheckResult {
  static final String TCP = "tcp";
}
