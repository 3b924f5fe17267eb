package io.faro.shuffle.read;

import io.faro.shuffle.fetch.BlockSource;
import io.faro.shuffle.format.RecordFormat;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Turns the blocks of one source into records: all in one run if they may be joined, or else one
 * run for each block.
 */
final class BlockDecoder implements AutoCloseable {
  private final BlockSource blocks;
  private final boolean joined;
  private final Function<InputStream, scala.collection.Iterator<Tuple2<Object, Object>>> records;

  /** Null once the last block has ended, since it holds buffers. */
  private @Nullable Function<BooleanSupplier, InputStream> streams;

  private InputStream current = InputStream.nullInputStream();

  private BlockDecoder(
      BlockSource blocks,
      Serializer serializer,
      boolean joined,
      Function<BooleanSupplier, InputStream> streams) {
    this.blocks = blocks;
    this.joined = joined;
    this.streams = streams;
    Optional<RecordFormat> format = joined ? RecordFormat.of(serializer) : Optional.empty();
    records =
        format.isPresent()
            ? in -> format.get().newDecoder(in, blocks::fail)
            : sparksDeserializer(serializer);
  }

  /** For blocks as they are stored. */
  static BlockDecoder ofStored(
      BlockSource blocks, Serializer serializer, boolean joined, BlockCodec codec) {
    return new BlockDecoder(
        blocks,
        serializer,
        joined,
        next -> new CodecStream(blocks, () -> codec.decode(blocks, next)));
  }

  /** For blocks that their source has decrypted and decompressed. */
  static BlockDecoder ofPlain(BlockSource blocks, Serializer serializer, boolean joined) {
    return new BlockDecoder(blocks, serializer, joined, next -> new BlockStream(blocks, next));
  }

  private static Function<InputStream, scala.collection.Iterator<Tuple2<Object, Object>>>
      sparksDeserializer(Serializer serializer) {
    SerializerInstance instance = serializer.newInstance();
    return in -> instance.deserializeStream(in).asKeyValueIterator();
  }

  /** The next run, or null after the last. The run before it has been read to its end. */
  scala.collection.@Nullable Iterator<Tuple2<Object, Object>> nextRun() {
    close();
    Function<BooleanSupplier, InputStream> open = streams;
    if (open == null || !nextBlock()) {
      return null;
    }
    current = open.apply(() -> joined && nextBlock());
    return records.apply(current);
  }

  private boolean nextBlock() {
    if (streams != null && !blocks.next()) {
      streams = null;
    }
    return streams != null;
  }

  @Override
  public void close() {
    try {
      current.close();
      current = InputStream.nullInputStream();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
