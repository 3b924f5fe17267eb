package io.faro.shuffle.format;

import java.io.IOException;
import java.io.InputStream;

/** A stream that is only ever read in bulk. */
public abstract class ArrayInputStream extends InputStream {
  private final byte[] single = new byte[1];

  /** Reads at least one byte, or returns -1. {@code length} is above 0. */
  protected abstract int readSome(byte[] target, int offset, int length) throws IOException;

  @Override
  public final int read(byte[] target, int offset, int length) throws IOException {
    return length == 0 ? 0 : readSome(target, offset, length);
  }

  @Override
  public final int read() throws IOException {
    return readSome(single, 0, 1) < 0 ? -1 : single[0] & 0xFF;
  }
}
