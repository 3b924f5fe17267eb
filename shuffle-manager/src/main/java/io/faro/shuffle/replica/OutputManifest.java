package io.faro.shuffle.replica;

import io.faro.shuffle.files.MapOutput;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.Checksum;

/** The size and the checksum of each of an output's partitions. It travels as two runs of longs. */
@SuppressWarnings("ArrayRecordComponent") // As Spark's resolver takes them.
record OutputManifest(long[] lengths, long[] checksums) {
  static OutputManifest of(MapOutput output) throws IOException {
    long[] offsets = output.offsets(0, output.partitions());
    return new OutputManifest(
        IntStream.range(0, output.partitions())
            .mapToLong(i -> offsets[i + 1] - offsets[i])
            .toArray(),
        output.checksums(0, offsets));
  }

  static OutputManifest ofNothing(int partitions, Checksum fresh) {
    return new OutputManifest(
        new long[partitions], LongStream.generate(fresh::getValue).limit(partitions).toArray());
  }

  long sizeBytes() {
    return LongStream.of(lengths).sum();
  }

  ByteBuffer encode() {
    ByteBuffer bytes = ByteBuffer.allocate(2 * Long.BYTES * lengths.length);
    bytes.asLongBuffer().put(lengths).put(checksums);
    return bytes;
  }

  static OutputManifest decode(ByteBuffer bytes) {
    int partitions = bytes.remaining() / (2 * Long.BYTES);
    OutputManifest manifest = new OutputManifest(new long[partitions], new long[partitions]);
    bytes.asLongBuffer().get(manifest.lengths).get(manifest.checksums);
    return manifest;
  }
}
