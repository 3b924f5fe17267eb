package io.faro.shuffle.serve;

import io.faro.shuffle.files.MapOutput;
import io.faro.shuffle.protocol.IndexEntry;
import io.faro.shuffle.protocol.OutputDescriptor;
import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.Region;
import io.faro.transport.Sealer;
import io.faro.transport.Transport;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/**
 * Makes the two regions of a map output: the file itself and its index, or sealed copies of both.
 */
final class OutputRegions {
  /** Its sealed copy must still be smaller than 2 GiB. */
  private static final int MAX_BYTES = Sealer.capacityOf(Integer.MAX_VALUE - (1 << 20));

  /** Those that it has made, also if it then failed. */
  final List<Region> made = new ArrayList<>();

  private final Transport transport;
  private final MapOutput output;
  private final int indexBytes;

  OutputRegions(Transport transport, MapOutput output) {
    this.transport = transport;
    this.output = output;
    indexBytes = (output.partitions() + 1) * IndexEntry.BYTES;
  }

  boolean arePossible() {
    return output.sizeBytes() <= MAX_BYTES
        && (transport.sealer().isPresent() || transport.registersFilesInPlace());
  }

  long pinnedBytes() {
    return Budget.pinnedSize(transport.wireBytes((int) output.sizeBytes()))
        + Budget.pinnedSize(transport.wireBytes(indexBytes));
  }

  OutputDescriptor.Registered register(long identity) throws IOException {
    Region index = keep(transport.allocate(transport.wireBytes(indexBytes), Access.REMOTE_READ));
    Sealer sealer = transport.sealer().orElse(null);
    ByteBuffer entries = sealer == null ? index.memory() : ByteBuffer.allocate(indexBytes);
    IndexEntries.write(output, identity, 0, output.partitions() + 1, entries, 0);
    if (sealer == null) {
      return new OutputDescriptor.Registered(
          index.remote(), keep(transport.register(output.dataFile())).remote(), 0, 0);
    }
    int dataBytes = (int) output.sizeBytes();
    Region data = keep(transport.allocate(transport.wireBytes(dataBytes), Access.REMOTE_READ));
    try (DataInputStream file =
        new DataInputStream(
            new BufferedInputStream(Files.newInputStream(output.dataFile()), 128 << 10))) {
      return new OutputDescriptor.Registered(
          index.remote(),
          data.remote(),
          sealer.seal(entries::get, indexBytes, index.memory(), 0),
          sealer.seal(file::readFully, dataBytes, data.memory(), 0));
    }
  }

  private Region keep(Region region) {
    made.add(region);
    return region;
  }
}
