package io.faro.transport;

import java.nio.ByteBuffer;

/** Registered memory. Its user closes it, after every local operation on it has completed. */
public interface Region extends AutoCloseable {
  /** The memory, for absolute access only, and not after {@link #close}. */
  ByteBuffer memory();

  /** What a peer needs to reach this region. */
  RemoteRegion remote();

  /** Revokes the key and frees the memory. Nothing that a peer writes later is ever seen here. */
  @Override
  void close();
}
