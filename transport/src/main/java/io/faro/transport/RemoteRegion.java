package io.faro.transport;

import java.nio.ByteBuffer;

/** Names a peer's region. Key and address mean something to their transport only. */
public record RemoteRegion(long key, long address, int sizeBytes) {
  public static final int WIRE_BYTES = 20;

  public void writeTo(ByteBuffer out) {
    out.putLong(key).putLong(address).putInt(sizeBytes);
  }

  public static RemoteRegion readFrom(ByteBuffer in) {
    return new RemoteRegion(in.getLong(), in.getLong(), in.getInt());
  }
}
