// Gives every (token, choice) entry its place among the entries of the same expert, in token order.
// The first entry of a token for each staged peer gets a place among that peer's wire rows in the
// same way. Experts and peers are the bins.
#pragma once
#include "bins.cuh"

// Counts this warp's entries of a bin, and returns how many of them come before this lane's.
__device__ inline int count_in_warp(uint16_t *warp_counts, int bin) {
  unsigned same = __match_any_sync(ALL_LANES, bin);
  int before = __popc(same & ((1u << threadIdx.x % WARP) - 1));
  if (bin >= 0 && before == 0) warp_counts[bin] = __popc(same);
  return before;
}

// Turns each warp's counts of a bin into where that warp starts, and returns the chunk's total.
__device__ inline int scan_warps(uint16_t *column, int bins) {
  constexpr int AT_ONCE = 8;
  int total = 0;
#pragma unroll 1
  for (int first = 0; first < WARP; first += AT_ONCE, column += AT_ONCE * bins) {
    int counts[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) counts[i] = column[i * bins];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      column[i * bins] = total;
      total += counts[i];
    }
  }
  return total;
}

// Turns each chunk's counts of a bin into where that chunk starts, and returns the bin's total.
__device__ inline int scan_chunks(const Job &job, int bin, int bins) {
  constexpr int AT_ONCE = 16;
  int total = 0;
  for (int first = 0; first < gridDim.x; first += AT_ONCE) {
    int counts[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
      counts[i] = first + i < gridDim.x ? __ldcg(job.chunk_starts + (first + i) * bins + bin) : 0;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      if (first + i < gridDim.x) job.chunk_starts[(first + i) * bins + bin] = total;
      total += counts[i];
    }
  }
  return total;
}

// A lone rank needs nobody else's counts, so its offsets follow here, without the host.
__device__ inline void write_offsets(const Job &job, int count) {
  __shared__ int warp_totals[WARP];
  int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, sum = count;
  for (int step = 1; step < WARP; step *= 2) {
    int below = __shfl_up_sync(ALL_LANES, sum, step);
    if (lane >= step) sum += below;
  }
  if (lane == WARP - 1) warp_totals[warp] = sum;
  __syncthreads();
  sum += __reduce_add_sync(ALL_LANES, lane < warp ? warp_totals[lane] : 0);
  if (threadIdx.x < job.experts) job.offsets[threadIdx.x + 1] = sum;
  if (threadIdx.x == 0) job.offsets[0] = 0;
}

__device__ inline bool is_last_block(const Job &job) {
  __threadfence();
  __syncthreads();
  unsigned *ticket = reinterpret_cast<unsigned *>(job.stamps + 1);
  bool last =
      __syncthreads_or(threadIdx.x == 0 && atomicInc(ticket, gridDim.x - 1) == gridDim.x - 1);
  __threadfence();
  return last;
}

extern "C" __global__ void __launch_bounds__(CHUNK) layout(const __grid_constant__ Job job) {
  extern __shared__ uint4 shared[];
  uint16_t *by_warp = reinterpret_cast<uint16_t *>(shared);
  int bins = job.experts + job.ranks, entry = blockIdx.x * CHUNK + threadIdx.x;
  bool present = entry < job.count * job.top_k;
  int expert = present ? job.ids[entry] : -1;
  for (int i = threadIdx.x; i < bins * WARP * sizeof(uint16_t) / sizeof(uint4); i += CHUNK)
    shared[i] = {};
  if (report_if_invalid(job, entry, expert)) expert = -1;
  int peer = job.staged && expert >= 0 ? wire_bin(job, entry, expert) : -1;
  __syncthreads();

  uint16_t *mine = by_warp + threadIdx.x / WARP * bins;
  int2 place = {count_in_warp(mine, expert), job.staged ? count_in_warp(mine, peer) : 0};
  __syncthreads();

  int own_count = 0;
  for (int bin = threadIdx.x; bin < bins; bin += CHUNK) {
    int total = scan_warps(by_warp + bin, bins);
    job.chunk_starts[blockIdx.x * bins + bin] = gridDim.x == 1 ? 0 : total;
    if (gridDim.x == 1) job.counts[bin] = total;
    if (bin == threadIdx.x) own_count = total;
  }
  __syncthreads();
  if (present)
    job.places[entry] = {expert < 0 ? 0 : place.x + mine[expert],
                         peer < 0 ? 0 : place.y + mine[peer]};

  if (gridDim.x > 1) {
    if (!is_last_block(job)) return;
    for (int bin = threadIdx.x; bin < bins; bin += CHUNK) {
      int total = job.counts[bin] = scan_chunks(job, bin, bins);
      if (bin == threadIdx.x) own_count = total;
    }
  }
  if (job.ranks == 1) write_offsets(job, threadIdx.x < job.experts ? own_count : 0);
  if (threadIdx.x == 0) job.stamps[0] = device_clock();
}
