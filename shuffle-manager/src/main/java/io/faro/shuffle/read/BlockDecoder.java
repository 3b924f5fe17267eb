package io.faro.shuffle.read;

import io.faro.shuffle.fetch.BlockSource;
import io.faro.shuffle.format.RecordFormat;
import io.faro.spark.conf.SparkSettings;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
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
  private final Function<InputStream, scala.collection.Iterator<Tuple2<Object, Object>>> records;
  private @Nullable Supplier<InputStream> streams;
  private InputStream current = InputStream.nullInputStream();

  private BlockDecoder(
      BlockSource blocks,
      Supplier<InputStream> streams,
      Function<InputStream, scala.collection.Iterator<Tuple2<Object, Object>>> records) {
    this.blocks = blocks;
    this.streams = streams;
    this.records = records;
  }

  /** For blocks as they are stored. {@code sparksCodec} decrypts and decompresses as Spark does. */
  static BlockDecoder ofStored(
      BlockSource blocks,
      SparkSettings spark,
      Serializer serializer,
      boolean joined,
      Function<InputStream, InputStream> sparksCodec) {
    Supplier<InputStream> streams =
        spark.encrypted() || spark.compression() != SparkSettings.Compression.LZ4
            ? () -> new CodecStream(blocks, joined, sparksCodec)
            : new Lz4Stream(blocks, joined)::restart;
    Optional<RecordFormat> format = joined ? RecordFormat.of(serializer) : Optional.empty();
    return new BlockDecoder(
        blocks,
        streams,
        format.isPresent()
            ? in -> format.get().newDecoder(in, blocks::fail)
            : sparksDeserializer(serializer));
  }

  /** For blocks that their source has decrypted and decompressed. */
  static BlockDecoder ofPlain(BlockSource blocks, Serializer serializer) {
    return new BlockDecoder(
        blocks, () -> new BlockStream(blocks, false), sparksDeserializer(serializer));
  }

  private static Function<InputStream, scala.collection.Iterator<Tuple2<Object, Object>>>
      sparksDeserializer(Serializer serializer) {
    SerializerInstance instance = serializer.newInstance();
    return in -> instance.deserializeStream(in).asKeyValueIterator();
  }

  /** The next run, or null after the last. The run before it has been read to its end. */
  scala.collection.@Nullable Iterator<Tuple2<Object, Object>> nextRun() {
    close();
    if (streams == null || !blocks.next()) {
      streams = null; // It holds buffers.
      return null;
    }
    current = streams.get();
    return records.apply(current);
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
