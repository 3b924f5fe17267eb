package io.faro.shuffle.read;

import io.faro.shuffle.compat.RowFormat;
import io.faro.shuffle.conf.SparkSettings;
import io.faro.shuffle.fetch.Blocks;
import io.faro.shuffle.format.KryoDecoder;
import io.faro.shuffle.format.KryoEncoder;
import io.faro.shuffle.format.RowDecoder;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.function.Function;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** Decodes one-sided blocks: all in one run if they may be joined, or else one run each. */
final class DecodedRecords implements RecordSource {
  private final Blocks blocks;
  private final SparkSettings spark;
  private final Serializer serializer;
  private final SerializerInstance instance;
  private final boolean joined;
  private final Function<InputStream, InputStream> sparkDecoding;
  private @Nullable Lz4Stream lz4;
  private @Nullable InputStream current;
  private boolean ended;

  DecodedRecords(
      Blocks blocks,
      SparkSettings spark,
      Serializer serializer,
      boolean joined,
      Function<InputStream, InputStream> sparkDecoding) {
    this.blocks = blocks;
    this.spark = spark;
    this.serializer = serializer;
    this.instance = serializer.newInstance();
    this.joined = joined;
    this.sparkDecoding = sparkDecoding;
  }

  @Override
  public scala.collection.@Nullable Iterator<Tuple2<Object, Object>> nextRun() {
    close();
    if (ended || !blocks.next()) {
      ended = true;
      lz4 = null;
      return null;
    }
    InputStream in = openStream();
    current = in;
    if (!joined) {
      return instance.deserializeStream(in).asKeyValueIterator();
    } else if (RowFormat.isUsedBy(serializer)) {
      return new RowDecoder(RowFormat.of(serializer).fields(), in, blocks::fail);
    }
    return KryoEncoder.isUsedBy(serializer)
        ? new KryoDecoder(instance, in)
        : instance.deserializeStream(in).asKeyValueIterator();
  }

  private InputStream openStream() {
    if (spark.encrypted() || spark.compression() != SparkSettings.Compression.LZ4) {
      return new CodecStream(blocks, joined, sparkDecoding);
    }
    lz4 = lz4 == null ? new Lz4Stream(blocks, joined) : lz4.restart();
    return lz4;
  }

  @Override
  public void close() {
    try {
      if (current != null) {
        current.close();
        current = null;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
