// Every block but the first. It takes commands from the leader, does its share, and says when that
// is done.
#pragma once
#include "channel.cuh"
#include "gather.cuh"
#include "small.cuh"

constexpr int WIDE_BYTES = sizeof(uint4);

// Latency counts here, so most tokens' rows are all loaded at once.
constexpr int RESIDENT_ROWS_AT_ONCE = 8;

__device__ inline unsigned workers() { return gridDim.x - 1; }
__device__ inline unsigned my_number() { return blockIdx.x - 1; }
__device__ inline unsigned all_warps() { return workers() * (RESIDENT_THREADS / WARP); }

// Neighbouring warps are on different SMs, so that even one token is spread over many.
__device__ inline unsigned my_warp() { return threadIdx.x / WARP * workers() + my_number(); }

template <bool STEP(const Job &, unsigned)>
__device__ inline void share(const Job &job, unsigned warp = my_warp()) {
  while (STEP(job, warp)) warp += all_warps();
}

__device__ inline bool is_wide(const void *rows, int row_bytes) {
  return (reinterpret_cast<uintptr_t>(rows) | row_bytes) % WIDE_BYTES == 0;
}

template <typename T, Router ROUTE>
__device__ inline void share_scatter(const Job &job) {
  bool wide = is_wide(job.tokens, job.output_bytes);
  if (job.scale_groups > 0) {
    wide ? share<scatter_fp8<T, WIDE_BYTES / sizeof(T), true, ROUTE>>(job)
         : share<scatter_fp8<T, 4, false, ROUTE>>(job);
  } else {
    wide ? share<scatter<uint4, false, ROUTE>>(job)
         : share<scatter<unsigned char, false, ROUTE>>(job);
  }
}

template <typename T, typename Out>
__device__ inline void share_gather(const Job &job) {
  is_wide(job.output, job.output_bytes)
      ? share<gather_by_warp<T, Out, WIDE_BYTES / sizeof(T), RESIDENT_ROWS_AT_ONCE>>(job)
      : share<gather_by_warp<T, Out, 1>>(job);
}

template <typename T>
__device__ inline void share_job(int operation, const Job &job) {
  if (operation == SCATTER && job.ranks == 1) {
    share_scatter<T, route_alone>(job);
    // The last warps have the least else to do.
    share<write_offsets_alone>(job, all_warps() - 1 - my_warp());
  } else if (operation == GATHER) {
    share_gather<T, T>(job);
  } else if (operation == SCATTER) {
    share_scatter<T, route_token>(job);
  } else if (operation == REDUCE) {
    share_gather<T, float>(job);
  } else if (operation == EXPAND) {
    is_wide(job.tokens, job.row_bytes) ? share<scatter<uint4, true>>(job)
                                       : share<scatter<unsigned char, true>>(job);
  } else if (my_number() == 0) {
    layout_small(job);
  }
}

template <typename Each>
__device__ inline void share_elements(unsigned count, Each each) {
  for (unsigned i = my_warp() * WARP + threadIdx.x % WARP; i < count; i += all_warps() * WARP)
    each(i);
}

template <typename Unit>
__device__ inline void share_copy(const Command &command) {
  share_elements(command.count / sizeof(Unit), [&](unsigned i) {
    reinterpret_cast<Unit *>(command.addresses[0])[i] =
        reinterpret_cast<const Unit *>(command.addresses[1])[i];
  });
}

__device__ inline void share_vector(const Command &command) {
  share_elements(command.count, [&](unsigned i) {
    reinterpret_cast<float *>(command.addresses[0])[i] =
        calculate(command.option, reinterpret_cast<const float *>(command.addresses[1])[i],
                  reinterpret_cast<const float *>(command.addresses[2])[i]);
  });
}

// Passes messages round the circle of all workers, each of which adds one. The first worker starts
// them, and returns in its words the laps that came back in order, the workers, and the time.
__device__ inline unsigned relay(const Command &command, Receiver &previous, Sender &next) {
  unsigned right = 0, value = threadIdx.x;
  u64 start = device_clock();
  for (int lap = 0; lap < command.count; lap++, value += command.option) {
    bool in_order = true;
    for (int i = 0; i < command.option; i++)
      next.send((my_number() == 0 ? value + i : previous.receive()) + 1);
    next.look_ahead();
    for (int i = 0; i < command.option && my_number() == 0; i++)
      in_order &= previous.receive() == value + i + workers();
    right += __all_sync((1u << WORDS) - 1, in_order);
  }
  u64 nanos = __shfl_sync((1u << WORDS) - 1, device_clock() - start, 0);
  int index = threadIdx.x - 4;
  return index == 0   ? right
         : index == 1 ? workers()
         : index == 2 ? nanos
         : index == 3 ? nanos >> 32
                      : 0;
}

template <typename T>
__device__ inline void work(const Shared *shared, Channels *channels) {
  __shared__ Job jobs[MAX_JOBS];
  __shared__ Command command;
  constexpr int HEAD_WORDS = 4, ADDRESS_WORDS = 10;
  for (int i = threadIdx.x; i < shared->job_count * sizeof(Job) / sizeof(u64);
       i += RESIDENT_THREADS)
    reinterpret_cast<u64 *>(jobs)[i] = reinterpret_cast<const u64 *>(shared->jobs)[i];
  __syncthreads();
  Receiver commands = {&channels[my_number()].commands},
           previous = {&channels[my_number()].neighbour};
  Sender results = {&channels[my_number()].results},
         next = {&channels[(my_number() + 1) % workers()].neighbour};
  bool listens = threadIdx.x < WORDS;

  while (true) {
    if (listens) {
      results.look_ahead();
      unsigned word = commands.receive();
      reinterpret_cast<unsigned *>(&command)[threadIdx.x] = word;
      // A job starts with the addresses that a command brings.
      Job &job = jobs[__shfl_sync((1u << WORDS) - 1, word, 1)];
      if (threadIdx.x == 2) job.count = word;
      if (threadIdx.x == 3) job.normalise = word;
      if (threadIdx.x - HEAD_WORDS < ADDRESS_WORDS)
        reinterpret_cast<unsigned *>(&job)[threadIdx.x - HEAD_WORDS] = word;
    }
    __syncthreads();
    int operation = command.operation;
    bool stays_on_device = operation >= LAYOUT && jobs[command.job].ranks == 1;
    unsigned result = 0;
    if (operation >= LAYOUT) {
      share_job<T>(operation, jobs[command.job]);
    } else if (operation == COPY) {
      (command.addresses[0] | command.addresses[1] | command.count) % WIDE_BYTES == 0
          ? share_copy<uint4>(command)
          : share_copy<unsigned>(command);
    } else if (operation == VECTOR) {
      share_vector(command);
    } else if (operation == LEAVE) {
      return;
    } else if (listens) {
      result = relay(command, previous, next);
    }
    __syncthreads();
    if (listens) {
      stays_on_device
          ? cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_device)
          : cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_system);
      results.send(result);
    }
  }
}
