package io.faro.shuffle.fetch;

import io.faro.shuffle.files.DamagedOutputException;
import java.io.IOException;

/** Where a block was damaged. The words in capitals are those that Spark's own diagnosis logs. */
enum CorruptionCause {
  DISK("The block is damaged on its owner's disk (DISK_ISSUE)"),
  NETWORK("The block is whole on its owner's disk, and was damaged on the way (NETWORK_ISSUE)"),
  INTACT(
      "The block matches its checksum, so neither the disk nor the network has changed it"
          + " (CHECKSUM_VERIFY_PASS)"),
  UNKNOWN("Neither the disk nor the network could be shown to be at fault (UNKNOWN_ISSUE)");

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
