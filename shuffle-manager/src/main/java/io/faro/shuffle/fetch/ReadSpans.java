package io.faro.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.peers.Lease;
import io.faro.shuffle.protocol.OutputDescriptor;
import io.faro.transport.Batch;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import io.faro.transport.Sealer;
import io.faro.transport.Unsealer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;

/** The spans of an owner's regions that one transfer READs, one after another into its buffer. */
final class ReadSpans {
  private record Span(RemoteRegion region, long textNumber, int offset, int length) {
    int textBytes() {
      return Sealer.textBytes(region.sizeBytes());
    }

    int sealedBytes() {
      return Sealer.sealedSpan(textBytes(), offset, length);
    }
  }

  private final RangeIndex index;
  private final Transfer transfer;
  private final Lease.View descriptors;

  ReadSpans(RangeIndex index, Transfer transfer, Lease.View descriptors) {
    this.index = index;
    this.transfer = transfer;
    this.descriptors = descriptors;
  }

  private Span at(int position) {
    OutputDescriptor.Registered output =
        requireNonNull(descriptors.registered()[index.range(position)]);
    int offset = (int) Objects.checkIndex(index.spanOffset(transfer, position), Integer.MAX_VALUE);
    int length = index.spanBytes(transfer, position);
    return transfer instanceof Transfer.Index
        ? new Span(output.index(), output.indexNumber(), offset, length)
        : new Span(output.data(), output.dataNumber(), offset, length);
  }

  /** Throws an IndexOutOfBoundsException if a span lies outside its region. */
  Batch batch(Region buffer) {
    boolean sealed = descriptors.connection().unsealer().isPresent();
    Batch batch = new Batch(buffer);
    for (int position = transfer.from(), filled = 0; position < transfer.to(); position++) {
      Span span = at(position);
      int bytes = sealed ? span.sealedBytes() : span.length();
      batch.add(
          filled, span.region(), sealed ? Sealer.sealedStart(span.offset()) : span.offset(), bytes);
      filled += bytes;
    }
    return batch;
  }

  void open(Unsealer unsealer, ByteBuffer buffer, byte[] target, int to) throws IOException {
    for (int position = transfer.from(), used = 0, filled = to;
        position < transfer.to();
        position++) {
      Span span = at(position);
      unsealer.open(
          new Unsealer.Expected(span.textNumber(), span.textBytes()),
          span.offset(),
          buffer,
          used,
          ByteBuffer.wrap(target, filled, span.length()));
      used += span.sealedBytes();
      filled += span.length();
    }
  }
}
