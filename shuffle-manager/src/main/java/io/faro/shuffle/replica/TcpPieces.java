package io.faro.shuffle.replica;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockId;

/**
 * An output's manifest and pieces of its data file, through Spark's TCP. They travel as blocks of
 * partitions that no shuffle has.
 */
record TcpPieces(SparkEnv env, BlockManagerId owner, OutputId output)
    implements PieceStream.Pieces {
  static final int PIECE_BYTES = 2 << 20;
  static final int FIRST_PIECE = 1 << 30;
  static final int MANIFEST = FIRST_PIECE - 1;

  OutputManifest manifest() throws IOException {
    return OutputManifest.decode(fetch(MANIFEST));
  }

  @Override
  public ByteBuffer at(long offset) throws IOException {
    ByteBuffer piece = fetch(FIRST_PIECE + (int) (offset / PIECE_BYTES));
    return piece.position(Math.min(piece.limit(), (int) (offset % PIECE_BYTES)));
  }

  private ByteBuffer fetch(int partition) throws IOException {
    String block = new ShuffleBlockId(output.shuffleId(), output.mapId(), partition).name();
    try {
      return env.blockManager()
          .blockTransferService()
          .fetchBlockSync(owner.host(), owner.port(), owner.executorId(), block, null)
          .nioByteBuffer();
    } catch (Exception e) { // Spark throws checked exceptions that it does not declare.
      if (e instanceof InterruptedException) {
        throw e;
      }
      throw new IOException(
          "Cannot fetch from " + owner + ": " + Objects.requireNonNullElse(e.getCause(), e), e);
    }
  }
}
