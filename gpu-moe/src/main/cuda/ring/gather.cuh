// The sums of ../gather.cuh, bit for bit, for the resident kernel. It has few warps, so each keeps
// more loads in flight, and reads its token's routes only once.
#pragma once
#include "../gather.cuh"

constexpr int GATHER_UNITS = 2;
constexpr int ROWS_AT_ONCE = 2;

template <typename T, int N, int AT_ONCE>
__device__ inline void add_rows(float (&sums)[GATHER_UNITS][N], unsigned lanes, const char *source,
                                float weight, Segment me, int units) {
  // As whole words, because the compiler would give each 16-bit value a register of its own.
  using Held = std::conditional_t<sizeof(Pack<T, N>) == sizeof(uint4), uint4, Pack<T, N>>;
  while (lanes) {
    // All loads are on their way before the first is used.
    Held held[AT_ONCE][GATHER_UNITS] = {};
    float weights[AT_ONCE] = {};
#pragma unroll
    for (int r = 0; r < AT_ONCE; r++) {
      bool present = lanes != 0;
      int lane = present ? take_lane(lanes) : 0;
      const Held *row = reinterpret_cast<const Held *>(from_lane(source, lane));
      float theirs = __shfl_sync(ALL_LANES, weight, lane);
      weights[r] = present ? theirs : 0;
#pragma unroll
      for (int i = 0; i < GATHER_UNITS; i++) {
        if (present && me.first + i * WARP < units) held[r][i] = row[me.first + i * WARP];
      }
    }
#pragma unroll
    for (int r = 0; r < AT_ONCE; r++) {
#pragma unroll
      for (int i = 0; i < GATHER_UNITS; i++) {
        Pack<T, N> unit;
        memcpy(&unit, &held[r][i], sizeof unit);
#pragma unroll
        for (int j = 0; j < N; j++) sums[i][j] = fmaf(weights[r], widen(unit, j), sums[i][j]);
      }
    }
  }
}

// Returns false if the batch has no segment for this warp.
template <typename T, typename Out, int N, int AT_ONCE = ROWS_AT_ONCE>
__device__ inline bool gather_by_warp(const Job &job, unsigned warp) {
  int units = job.hidden / N;
  Segment me = segment_of<GATHER_UNITS>(warp, units);
  if (me.token >= job.count) return false;
  Route route = me.lane < job.top_k ? job.routes[me.token * job.top_k + me.lane] : Route{};
  float sums[GATHER_UNITS][N] = {};
  add_rows<T, N, AT_ONCE>(sums, __ballot_sync(ALL_LANES, route.kind == ROW), route.source,
                          route.weight, me, units);
  add_rows<float, N, 1>(sums, __ballot_sync(ALL_LANES, route.kind == PARTIAL), route.source, 1, me,
                        units);

  float total = 0;
  for (unsigned lanes = __ballot_sync(ALL_LANES, job.normalise && route.kind != SKIPPED); lanes;) {
    total += __shfl_sync(ALL_LANES, route.weight, take_lane(lanes));
  }
  float factor = factor_of(__any_sync(ALL_LANES, route.kind == INVALID), total);
  Pack<Out, N> *output = reinterpret_cast<Pack<Out, N> *>(job.output) + size_t(me.token) * units;
#pragma unroll
  for (int i = 0; i < GATHER_UNITS; i++) {
    Pack<Out, N> result;
#pragma unroll
    for (int j = 0; j < N; j++) result.values[j] = Out(sums[i][j] * factor);
    if (me.first + i * WARP < units) output[me.first + i * WARP] = result;
  }
  return true;
}
