// The layout of a batch that has at most one chunk of entries, in the least time.
#pragma once
#include "../bins.cuh"
#include "../scatter.cuh"

constexpr int KEYS_AT_ONCE = 8;

// Rows are in the order of these keys.
__device__ inline int key_of(int expert, int entry) { return expert * CHUNK + entry; }

// Each of the first `lanes` lanes learns how many valid entries have a key below its own.
__device__ inline int entries_below(const Job &job, int key, int lanes) {
  int lane = threadIdx.x % WARP, entries = job.count * job.top_k, below = 0;
  for (int first = 0; first < entries; first += KEYS_AT_ONCE * WARP) {
    int keys[KEYS_AT_ONCE];
#pragma unroll
    for (int i = 0; i < KEYS_AT_ONCE; i++) {
      int entry = first + i * WARP + lane;
      keys[i] = entry < entries ? job.ids[entry] : -1;
    }
#pragma unroll
    for (int i = 0; i < KEYS_AT_ONCE; i++) {
      bool valid = unsigned(keys[i]) < unsigned(job.experts);
      keys[i] = valid ? key_of(keys[i], first + i * WARP + lane) : INT_MAX;
    }
#pragma unroll 4
    for (int asking = 0; asking < lanes; asking++) {
      int theirs = __shfl_sync(ALL_LANES, key, asking), count = 0;
#pragma unroll
      for (int i = 0; i < KEYS_AT_ONCE; i++) count += keys[i] < theirs;
      count = __reduce_add_sync(ALL_LANES, count);
      if (lane == asking) below += count;
    }
  }
  return below;
}

// A lone rank's warps each work out their own rows, so that no block waits for a layout.
__device__ inline Target route_alone(const Job &job, Segment me) {
  Target target = {};
  Route route = {};
  int entry = me.token * job.top_k + me.lane, expert = -1;
  if (me.lane < job.top_k) {
    expert = job.ids[entry];
    route.weight = job.weights[entry];
  }
  Peer own = job.peers[0];
  bool valid = unsigned(expert) < unsigned(job.experts);
  int key = valid ? key_of(expert, entry) : 0, row = entries_below(job, key, job.top_k);
  if (valid) route_to_row(job, own, row, target, route);
  if (me.leads && me.lane < job.top_k) {
    if (report_if_invalid(job, entry, expert)) {
      route.kind = INVALID;
      __threadfence_system();
    }
    job.routes[entry] = route;
  }
  return target;
}

// This warp's share of a lone rank's offsets. Returns false if it has none.
__device__ inline bool write_offsets_alone(const Job &job, unsigned warp) {
  constexpr int EACH = 8;
  int lane = threadIdx.x % WARP, expert = warp * EACH + lane;
  if (warp * EACH > job.experts) return false;
  int key = key_of(expert, 0), offset = entries_below(job, key, EACH);
  if (lane < EACH && expert <= job.experts) job.offsets[expert] = offset;
  if (warp == 0 && lane == 0) job.stamps[0] = device_clock();
  return true;
}

// What the kernel `layout` leaves for a rank with peers, by one block of any size.
__device__ inline void layout_small(const Job &job) {
  __shared__ short2 bins[CHUNK];
  int entries = job.count * job.top_k;
  for (int entry = threadIdx.x; entry < entries; entry += blockDim.x) {
    int expert = job.ids[entry];
    if (report_if_invalid(job, entry, expert)) expert = -1;
    bins[entry] =
        make_short2(expert, job.staged && expert >= 0 ? wire_bin(job, entry, expert) : -1);
  }
  __syncthreads();
  for (int entry = threadIdx.x; entry < entries; entry += blockDim.x) {
    short2 own = bins[entry];
    int2 place = {};
    for (int other = 0; other < entry; other++) {
      place.x += bins[other].x == own.x;
      place.y += bins[other].y == own.y;
    }
    job.places[entry] = place;
  }
  for (int bin = blockDim.x - 1 - threadIdx.x; bin < job.experts + job.ranks; bin += blockDim.x) {
    int count = 0;
    for (int entry = 0; entry < entries; entry++)
      count += bins[entry].x == bin || bins[entry].y == bin;
    job.counts[bin] = count;
    job.chunk_starts[bin] = 0;
  }
  if (threadIdx.x == 0) job.stamps[0] = device_clock();
}
