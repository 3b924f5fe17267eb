package io.faro.shuffle.replica;

/** Pieces of an output's data file, which its owner WRITEs. One thread uses it, and retains the peer. */
final class WrittenPieces implements PieceStream.Pieces {
  private final ExecutorFetchResources resources;
  private final Peer owner;
  private final OutputId output;
  private final long sizeBytes;
  private final byte[] piece;

  WrittenPieces(ExecutorFetchResources resources, Peer owner, OutputId output, long sizeBytes) {
    this.resources = resources;
    this.owner = owner;
    this.output = output;
    this.sizeBytes = sizeBytes;
    piece = new byte[(int) Math.min(sizeBytes, owner.transferBytes(resources.buffers().bufferBytes()))];
  }

  @Override
  public ByteBuffer at(long offset) throws IOException {
    int bytes = (int) Math.min(piece.length, sizeBytes - offset);
    SingleWrite.fetch(resources, owner, new Message.Span(output.mapId(), offset, bytes), output.shuffleId(), piece);
    return ByteBuffer.wrap(piece, 0, bytes);
  }
}
