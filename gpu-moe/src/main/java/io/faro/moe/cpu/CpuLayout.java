package io.faro.moe.cpu;

import io.faro.moe.backend.HostMemory;
import io.faro.moe.backend.KernelJob;
import io.faro.moe.backend.Shape;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * {@link KernelJob.Kernel#LAYOUT}. One pass counts all entries, so places are not split by chunk
 * here.
 */
final class CpuLayout {
  private CpuLayout() {}

  static void run(KernelJob job) {
    Shape shape = job.shape;
    int entries = job.count * shape.topK();
    ByteBuffer peers = HostMemory.view(job.peers, shape.ranks() * KernelJob.PEER_BYTES);
    int[] counts = new int[shape.bins()];
    if (entries > 0) {
      ByteBuffer ids = HostMemory.view(job.ids, 4 * entries);
      ByteBuffer places = HostMemory.view(job.places, 8 * entries);
      int[] lastToken = new int[shape.ranks()];
      Arrays.fill(lastToken, -1);
      for (int entry = 0; entry < entries; entry++) {
        int expert = ids.getInt(4 * entry);
        if (expert < -1 || expert >= shape.experts()) {
          HostMemory.view(job.fault, 8)
              .putLong((entry + 1L) << 32 | Integer.toUnsignedLong(expert));
        } else if (expert >= 0) {
          places.putInt(8 * entry, counts[expert]++);
          int rank = shape.ownerOf(expert);
          if (CpuScatter.stagingOf(peers, rank) != 0 && lastToken[rank] != entry / shape.topK()) {
            lastToken[rank] = entry / shape.topK();
            places.putInt(8 * entry + 4, counts[shape.experts() + rank]++);
          }
        }
      }
    }
    HostMemory.view(job.counts, 4 * counts.length).asIntBuffer().put(counts);
    if (shape.ranks() == 1) {
      Arrays.parallelPrefix(counts, Integer::sum);
      HostMemory.view(job.offsets, 4 * (shape.experts() + 1))
          .asIntBuffer()
          .put(0)
          .put(counts, 0, shape.experts());
    }
  }
}
