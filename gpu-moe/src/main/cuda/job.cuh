// What every kernel is told. KernelJob.java describes the fields and writes them in this order.
#pragma once
#include <stdint.h>

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xFFFFFFFF;
constexpr int CHUNK = 1024;
constexpr int SCALE_GROUP = 128;

enum RouteKind : int { SKIPPED, ROW, PARTIAL, COVERED, INVALID };

struct alignas(16) Route {
  const char *source;
  float weight;
  int kind;
};

struct alignas(16) Peer {
  char *rows;
  float *scales;
  const char *outputs;
  char *staging;
};

struct alignas(8) WireEntry {
  int row;
  float weight;
};

struct Job {
  const char *tokens;
  const int *ids;
  const float *weights;
  char *output;
  Route *routes;
  int2 *places;
  int *chunk_starts;
  int *counts;
  int *offsets;
  const int *bases;
  const Peer *peers;
  unsigned long long *stamps;
  unsigned long long *fault;
  int count, hidden, top_k, experts, ranks, rank, max_rows;
  int output_bytes, row_bytes, scale_groups, wire_scales_at, wire_entries_at, wire_bytes;
  int staged, normalise;
};

__device__ inline int owner_of(const Job &job, int expert) {
  if (job.ranks == 1) return 0;
  int each = job.experts / job.ranks, larger = job.experts % job.ranks;
  int in_larger = larger * (each + 1);
  return expert < in_larger ? expert / (each + 1) : larger + (expert - in_larger) / each;
}

// A warp works on one segment of one row: UNITS accesses for each lane.
struct Segment {
  int token, first, lane;
  bool leads;
};

template <int UNITS>
__device__ inline Segment segment_of(unsigned warp, int units_in_row) {
  unsigned segments = (units_in_row + UNITS * WARP - 1) / (UNITS * WARP);
  int lane = threadIdx.x % WARP, segment = warp % segments;
  return {int(warp / segments), segment * UNITS * WARP + lane, lane, segment == 0};
}

__device__ inline unsigned long long device_clock() {
  unsigned long long nanos;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanos));
  return nanos;
}

template <typename T>
__device__ inline T *from_lane(T *pointer, int lane) {
  T *theirs =
      reinterpret_cast<T *>(__shfl_sync(ALL_LANES, reinterpret_cast<uintptr_t>(pointer), lane));
  __builtin_assume(__isGlobal(theirs));
  return theirs;
}

// Takes the lowest lane out of a mask.
__device__ inline int take_lane(unsigned &mask) {
  int lane = __ffs(mask) - 1;
  mask &= mask - 1;
  return lane;
}

template <typename T, int N>
struct alignas(sizeof(T) * N > 16 ? 16 : sizeof(T) * N) Pack {
  T values[N];
};
