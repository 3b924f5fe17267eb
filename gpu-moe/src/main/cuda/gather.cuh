// Sums a token's expert outputs in fp32: the rows in the order of its choices, then the partial
// sums in the same order.
#pragma once
#include <cuda_bf16.h>

#include <type_traits>

#include "job.cuh"

template <typename T, int N>
__device__ inline float widen(const Pack<T, N> &unit, int j) {
  if constexpr (std::is_same_v<T, __nv_bfloat16> && N > 1) {
    // Straight from the word: unpacking first would take a register for each value.
    unsigned pair = reinterpret_cast<const unsigned *>(&unit)[j / 2];
    return __uint_as_float(j % 2 ? pair & 0xFFFF0000 : pair << 16);
  }
  return float(unit.values[j]);
}

// What a token's sum is multiplied by, from the sum of its weights, which is 0 unless it
// normalises.
__device__ inline float factor_of(bool invalid, float total) {
  return invalid ? nanf("") : total == 0 ? 1 : 1 / total;
}

// What a token's routes say beside its rows.
struct RouteSummary {
  unsigned kinds;
  float total;
};

// Adds this thread's unit of each row whose route is of this kind.
template <typename T, int N, RouteKind KIND>
__device__ inline RouteSummary add_unit(float (&sums)[N], const Route *routes, int top_k,
                                        int unit) {
  // As whole words, because the compiler would give each 16-bit value a register of its own.
  using Held = std::conditional_t<sizeof(Pack<T, N>) == sizeof(uint4), uint4, Pack<T, N>>;
  constexpr int AT_ONCE = KIND == ROW ? 2 : 1;
  RouteSummary summary = {};
#pragma unroll 1
  for (int first = 0; first < top_k; first += AT_ONCE) {
    Held held[AT_ONCE] = {};
    float weights[AT_ONCE] = {};
#pragma unroll
    for (int r = 0; r < AT_ONCE; r++) {
      Route route = first + r < top_k ? routes[first + r] : Route{};
      if (route.kind == KIND) {
        __builtin_assume(__isGlobal(route.source));
        held[r] = reinterpret_cast<const Held *>(route.source)[unit];
        weights[r] = KIND == ROW ? route.weight : 1;
      }
      summary.kinds |= 1 << route.kind;
      if (route.kind != SKIPPED) summary.total += route.weight;
    }
#pragma unroll
    for (int r = 0; r < AT_ONCE; r++) {
      Pack<T, N> values;
      memcpy(&values, &held[r], sizeof values);
#pragma unroll
      for (int j = 0; j < N; j++) sums[j] = fmaf(weights[r], widen(values, j), sums[j]);
    }
  }
  return summary;
}

// A thread for each N values of the output. With more for each, the device's memory is less busy.
template <typename T, typename Out, int N>
__device__ inline void gather(const Job &job, unsigned warp) {
  int units = job.hidden / N;
  Segment me = segment_of<1>(warp, units);
  if (me.token >= job.count || me.first >= units) return;
  const Route *routes = job.routes + me.token * job.top_k;

  float sums[N] = {};
  RouteSummary summary = add_unit<T, N, ROW>(sums, routes, job.top_k, me.first);
  if (summary.kinds & 1 << PARTIAL) add_unit<float, N, PARTIAL>(sums, routes, job.top_k, me.first);

  float factor = factor_of(summary.kinds & 1 << INVALID, job.normalise ? summary.total : 0);
  Pack<Out, N> result;
#pragma unroll
  for (int j = 0; j < N; j++) result.values[j] = Out(sums[j] * factor);
  reinterpret_cast<Pack<Out, N> *>(job.output)[size_t(me.token) * units + me.first] = result;
}
