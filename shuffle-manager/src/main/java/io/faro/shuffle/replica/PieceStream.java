package io.faro.shuffle.replica;

import io.faro.shuffle.format.ArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;

/** A remote data file from some offset on. Its reader knows where to stop. */
final class PieceStream extends ArrayInputStream {
  interface Pieces {
    /** Some of the file's bytes from this offset on, valid until the next call. */
    ByteBuffer at(long offset) throws IOException;
  }

  private final Pieces pieces;
  private ByteBuffer piece = ByteBuffer.allocate(0);
  private long nextOffset;

  PieceStream(Pieces pieces, long offset) {
    this.pieces = pieces;
    nextOffset = offset;
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) throws IOException {
    if (!piece.hasRemaining()) {
      piece = pieces.at(nextOffset);
      nextOffset += piece.remaining();
    }
    int count = Math.min(length, piece.remaining());
    piece.get(target, offset, count);
    return count > 0 ? count : -1;
  }
}
