package io.faro.moe.backend;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Between addresses and buffers. */
public final class HostMemory {
  private static final Queue<Object> KEPT = new ConcurrentLinkedQueue<>();

  private HostMemory() {}

  /** For the owner of memory that a stuck kernel may still write to. */
  public static void keepForever(Object owner) {
    KEPT.add(owner);
  }

  public static ByteBuffer view(long address, int bytes) {
    return new Pointer(address).getByteBuffer(0, bytes);
  }

  /** The caller keeps the buffer reachable for as long as the address is used. */
  public static long addressOf(ByteBuffer direct) {
    return Pointer.nativeValue(Native.getDirectBufferPointer(direct));
  }

  /** Zeroed, and sharing no page with other memory, so that it can be pinned. */
  public static ByteBuffer wholePages(int bytes) {
    int page = 64 << 10;
    return ByteBuffer.allocateDirect(bytes + 2 * page)
        .alignedSlice(page)
        .order(ByteOrder.nativeOrder());
  }
}
