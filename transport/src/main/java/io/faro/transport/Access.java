package io.faro.transport;

/** What peers may do with a region. */
public enum Access {
  LOCAL,
  REMOTE_READ,
  REMOTE_WRITE
}
