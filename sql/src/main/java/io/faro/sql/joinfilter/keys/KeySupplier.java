package io.faro.sql.joinfilter.keys;

import java.io.Serializable;

/** A finished filter, or the place from which it can be read. */
public interface KeySupplier extends Serializable {
  KeyFilter load();
}
