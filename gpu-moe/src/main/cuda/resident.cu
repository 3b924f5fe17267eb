// The resident kernel, for each type of token. Its blocks wait for each other, so it needs a
// cooperative launch: a leader, and up to RESIDENT_THREADS / WORDS workers.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "ring/leader.cuh"
#include "ring/worker.cuh"

static_assert(sizeof(Channels) == 3456 && sizeof(Job) == 168 && offsetof(Shared, jobs) == 384,
              "The host has the same numbers");

template <typename T>
__device__ inline void reside(Shared *shared, Channels *channels) {
  for (int i = threadIdx.x; blockIdx.x > 0 && i < sizeof(Channels) / sizeof(u64); i += blockDim.x)
    reinterpret_cast<u64 *>(channels + my_number())[i] = 0;
  cooperative_groups::this_grid().sync();
  blockIdx.x == 0 ? lead(shared, channels) : work<T>(shared, channels);
}

#define RESIDENT(name, T)                                           \
  extern "C" __global__ void __launch_bounds__(RESIDENT_THREADS, 1) \
      resident_##name(Shared *shared, Channels *channels) {         \
    reside<T>(shared, channels);                                    \
  }

RESIDENT(bf16, __nv_bfloat16)
RESIDENT(fp16, __half)
RESIDENT(fp32, float)
