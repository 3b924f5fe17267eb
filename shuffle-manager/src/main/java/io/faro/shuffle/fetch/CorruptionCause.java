package io.faro.shuffle.fetch;

import io.faro.shuffle.files.DamagedOutputException;
import java.io.IOException;

/**
 * Where a block was damaged. Each text starts with the words of Spark's own diagnosis, on which
 * alerts match.
 */
enum CorruptionCause {
  DISK("The block is corrupted due to DISK_ISSUE: it is damaged on its owner's disk"),
  NETWORK("The block is corrupted due to NETWORK_ISSUE: it is whole on its owner's disk"),
  INTACT(
      "The block is corrupted but checksum verification passed (CHECKSUM_VERIFY_PASS), so neither the disk nor the network has changed it"),
  UNKNOWN("The block is corrupted but the cause is unknown (UNKNOWN_ISSUE)");

  private final String text;

  CorruptionCause(String text) {
    this.text = text;
  }

  /** What a failure to read or to verify an output's files shows. */
  static CorruptionCause of(IOException failure) {
    return failure instanceof DamagedOutputException ? DISK : UNKNOWN;
  }

  String describe(Throwable symptom) {
    return symptom + ". " + text;
  }
}
