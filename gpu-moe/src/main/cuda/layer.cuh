// What an MoE layer needs beside its matrix products. CudaLayerMath.java writes Step in this order.
#pragma once
#include <math_constants.h>

#include "job.cuh"

struct Step {
  void *out;
  const void *in;
  float *floats;
  int rows, width, top_k, normalise;
};

// A warp for each token. `in` has the logits; `out` gets the ids, and `floats` the weights.
__device__ inline void choose(const Step &step) {
  int token = blockIdx.x * (blockDim.x / WARP) + threadIdx.x / WARP, lane = threadIdx.x % WARP;
  if (token >= step.rows) return;
  const float *logits = static_cast<const float *>(step.in) + size_t(token) * step.width;
  // Each round takes the best that comes after the last round's, and lane k keeps round k's.
  float last = CUDART_INF_F, top = 0, mine = 0;
  int last_id = -1, my_id = 0;
  for (int k = 0; k < step.top_k; k++) {
    float best = -CUDART_INF_F;
    int id = step.width;
    for (int expert = lane; expert < step.width; expert += WARP) {
      float logit = logits[expert];
      if (logit > best && (logit < last || (logit == last && expert > last_id))) {
        best = logit;
        id = expert;
      }
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
      float other = __shfl_xor_sync(ALL_LANES, best, distance);
      int other_id = __shfl_xor_sync(ALL_LANES, id, distance);
      if (other > best || (other == best && other_id < id)) {
        best = other;
        id = other_id;
      }
    }
    last = best;
    last_id = id;
    if (k == 0) top = best;
    if (k == lane) {
      mine = expf(best - top);
      my_id = id;
    }
  }
  float sum = step.normalise ? mine : 0;
  bool finite = true;
  for (int expert = lane; expert < step.width; expert += WARP) {
    finite &= isfinite(logits[expert]);
    if (!step.normalise) sum += expf(logits[expert] - top);
  }
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(ALL_LANES, sum, distance);
  }
  finite = __all_sync(ALL_LANES, finite);
  if (lane < step.top_k) {
    size_t at = size_t(token) * step.top_k + lane;
    static_cast<int *>(step.out)[at] = finite ? my_id : lane;
    step.floats[at] = finite ? mine / sum : CUDART_NAN_F;
  }
}

// A thread for each N values of `out`. A row of `in` has the gate's values and then the up's.
template <typename T, int N>
__device__ inline void activate(const Step &step) {
  using Values = Pack<T, N>;
  unsigned packs = step.width / N, at = blockIdx.x * blockDim.x + threadIdx.x, row = at / packs;
  if (row >= step.rows) return;
  const Values *in = static_cast<const Values *>(step.in) + at + size_t(row) * packs;
  Values gate = in[0], up = in[packs];
#pragma unroll
  for (int i = 0; i < N; i++) {
    float x = float(gate.values[i]);
    up.values[i] = T(__fdividef(x, 1 + __expf(-x)) * float(up.values[i]));
  }
  static_cast<Values *>(step.out)[at] = up;
}

// A thread for each value. `floats` has a logit for each row.
template <typename T>
__device__ inline void add_gated(const Step &step) {
  unsigned at = blockIdx.x * blockDim.x + threadIdx.x, row = at / step.width;
  if (row >= step.rows) return;
  T *out = static_cast<T *>(step.out) + at;
  *out =
      T(float(*out) + float(static_cast<const T *>(step.in)[at]) / (1 + expf(-step.floats[row])));
}
