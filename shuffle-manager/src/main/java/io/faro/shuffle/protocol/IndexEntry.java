package io.faro.shuffle.protocol;

import java.nio.ByteBuffer;

/**
 * The published form of an output's index: for each partition, and once more for the end, 16 bytes.
 *
 * <p>The stamp is a hash of the entry and of whose it is. A stale key can yield another output's
 * well-formed entries, or an older registration's, and the stamp is how a reader notices.
 */
public final class IndexEntry {
  public static final int BYTES = 16;

  /** The generation of entries that an owner packs on request, which are never stale. */
  public static final long PACKED = 0;

  private static final int OFFSET_AT = 0;
  private static final int CHECKSUM_AT = 8;
  private static final int STAMP_AT = 12;

  private IndexEntry() {}

  /** Whose entries these are. */
  public static long identity(int shuffleId, long mapId, long generation) {
    return mix(mix(mix(1, shuffleId), mapId), generation);
  }

  public static void write(
      ByteBuffer out, int at, long identity, int partition, long offset, int checksum) {
    out.putLong(at + OFFSET_AT, offset);
    out.putInt(at + CHECKSUM_AT, checksum);
    out.putInt(at + STAMP_AT, stamp(identity, partition, offset, checksum));
  }

  public static long offset(ByteBuffer in, int at) {
    return in.getLong(at + OFFSET_AT);
  }

  public static int checksum(ByteBuffer in, int at) {
    return in.getInt(at + CHECKSUM_AT);
  }

  public static boolean isStamped(ByteBuffer in, int at, long identity, int partition) {
    return in.getInt(at + STAMP_AT) == stamp(identity, partition, offset(in, at), checksum(in, at));
  }

  private static int stamp(long identity, int partition, long offset, int checksum) {
    return (int)
        mix(mix(identity, offset), ((long) partition << 32) | Integer.toUnsignedLong(checksum));
  }

  private static long mix(long state, long value) {
    long mixed = (state ^ value) * 0x9E3779B97F4A7C15L;
    mixed = (mixed ^ (mixed >>> 32)) * 0xD6E8FEB86659FD93L;
    return mixed ^ (mixed >>> 32);
  }
}
