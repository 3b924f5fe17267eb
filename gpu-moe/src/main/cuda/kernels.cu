// The entry points. Each has a variant with 16-byte accesses, and one for rows of any size and
// alignment.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "gather.cuh"
#include "layer.cuh"
#include "layout.cuh"
#include "phased.cuh"
#include "scatter.cuh"

#define KERNEL(name, ...)                                                                   \
  extern "C" __global__ void __launch_bounds__(128) name(const __grid_constant__ Job job) { \
    __VA_ARGS__(job, blockIdx.x *(blockDim.x / WARP) + threadIdx.x / WARP);                 \
  }

KERNEL(scatter_wide, scatter<uint4, false>)
KERNEL(scatter_any, scatter<unsigned char, false>)
KERNEL(expand_wide, scatter<uint4, true>)
KERNEL(expand_any, scatter<unsigned char, true>)

#define TYPED_KERNELS(name, T)                                         \
  KERNEL(quantise_##name##_wide, scatter_fp8<T, 16 / sizeof(T), true>) \
  KERNEL(quantise_##name##_any, scatter_fp8<T, 4, false>)              \
  KERNEL(gather_##name##_wide, gather<T, T, 16 / sizeof(T)>)           \
  KERNEL(gather_##name##_any, gather<T, T, 1>)                         \
  KERNEL(reduce_##name##_wide, gather<T, float, 16 / sizeof(T)>)       \
  KERNEL(reduce_##name##_any, gather<T, float, 1>)

TYPED_KERNELS(bf16, __nv_bfloat16)
TYPED_KERNELS(fp16, __half)
TYPED_KERNELS(fp32, float)

#define STEP(name, ...)                                                                       \
  extern "C" __global__ void __launch_bounds__(256) name(const __grid_constant__ Step step) { \
    __VA_ARGS__(step);                                                                        \
  }

STEP(choose_experts, choose)

#define TYPED_STEPS(name, T)                                \
  STEP(activate_##name##_wide, activate<T, 16 / sizeof(T)>) \
  STEP(activate_##name##_any, activate<T, 1>)               \
  STEP(add_gated_##name, add_gated<T>)

TYPED_STEPS(bf16, __nv_bfloat16)
TYPED_STEPS(fp16, __half)
TYPED_STEPS(fp32, float)

// Tests whether this device's loads and stores reach a peer's memory.
extern "C" __global__ void copy_bytes(char *target, const char *source, int bytes) {
  for (int i = threadIdx.x; i < bytes; i += blockDim.x) target[i] = source[i];
}
