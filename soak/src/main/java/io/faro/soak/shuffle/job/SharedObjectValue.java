package io.faro.soak.shuffle.job;

import java.io.Serializable;

/** A small value that points to 4 MB, which all such values share, also once deserialized. */
final class SharedObjectValue implements Serializable {
  private static final long serialVersionUID = 1;

  @SuppressWarnings("ImmutableEnumChecker") // Nothing writes to the array.
  private enum Dictionary {
    ONLY;

    final byte[] entries = new byte[4 << 20];
  }

  private final long id;
  private final Dictionary dictionary;

  SharedObjectValue(long id) {
    this.id = id;
    dictionary = Dictionary.ONLY;
  }

  long content() {
    return id + dictionary.entries.length;
  }
}
