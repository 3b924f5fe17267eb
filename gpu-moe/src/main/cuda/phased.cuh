// Scatter for large batches. Device memory is slow to turn from writing to reading, so here one
// block on each SM first fills its shared memory with tokens and then writes all of them out.
// Blocks stay roughly in step without a barrier.
#pragma once
#include <cuda_pipeline.h>

#include "scatter.cuh"

constexpr int PHASED_THREADS = 1024;

extern "C" __global__ void __launch_bounds__(PHASED_THREADS)
    scatter_phased(const __grid_constant__ Job job) {
  constexpr int WARPS = PHASED_THREADS / WARP;
  extern __shared__ uint4 shared[];
  unsigned shared_bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  int length = shared_bytes / WARPS / sizeof(uint4), units = job.row_bytes / sizeof(uint4);
  int segments = (units + length - 1) / length, warp = threadIdx.x / WARP,
      lane = threadIdx.x % WARP;
  uint4 *held = shared + warp * length;

  for (int phase = 0; phase < job.count * segments; phase += gridDim.x * WARPS) {
    int number = phase + warp * gridDim.x + blockIdx.x;
    Segment me = {number / segments, number % segments * length, lane, number % segments == 0};
    if (me.token < job.count) {
      const uint4 *source =
          reinterpret_cast<const uint4 *>(job.tokens) + size_t(me.token) * units + me.first;
      int end = min(length, units - me.first);
      for (int i = lane; i < end; i += WARP)
        __pipeline_memcpy_async(held + i, source + i, sizeof(uint4));
      __pipeline_commit();
      Target target = route_token(job, me);
      __pipeline_wait_prior(0);
      for (unsigned lanes = __ballot_sync(ALL_LANES, target.row != nullptr); lanes;) {
        uint4 *row = reinterpret_cast<uint4 *>(from_lane(target.row, take_lane(lanes))) + me.first;
        for (int i = lane; i < end; i += WARP) __stcs(row + i, held[i]);
      }
    }
    __syncthreads();
  }
}
