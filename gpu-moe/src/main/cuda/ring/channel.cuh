// A ring in device memory from one block to another. A message is WORDS words. Each has a thread at
// either end and travels with its own stamp, so the ends need no barrier and no atomic operation.
#pragma once
#include <cuda/atomic>

#include "protocol.cuh"

constexpr int WORDS = sizeof(Command) / sizeof(unsigned);
constexpr unsigned DEPTH = 8;

// It must start as zeros.
struct alignas(128) Channel {
  u64 slots[DEPTH][WORDS];
  unsigned taken[WORDS];
};

// Those that end or start at one worker. The last comes from the worker before it.
struct Channels {
  Channel commands, results, neighbour;
};

template <typename T>
__device__ inline cuda::atomic_ref<T, cuda::thread_scope_device> on_device(T &value) {
  __builtin_assume(__isGlobal(&value));
  return cuda::atomic_ref<T, cuda::thread_scope_device>(value);
}

struct Sender {
  Channel *channel;
  unsigned sent = 0, taken = 0;

  // Waits while the ring is full. To publish other memory with the word, put a fence first.
  __device__ void send(unsigned word) {
    int index = threadIdx.x % WORDS;
    while (sent - taken == DEPTH)
      taken = on_device(channel->taken[index]).load(cuda::memory_order_acquire);
    on_device(channel->slots[sent % DEPTH][index])
        .store(u64(sent + 1) << 32 | word, cuda::memory_order_relaxed);
    sent++;
  }

  // Looks for room while there is time, so that the next send need not.
  __device__ void look_ahead() {
    taken = on_device(channel->taken[threadIdx.x % WORDS]).load(cuda::memory_order_relaxed);
  }
};

struct Receiver {
  Channel *channel;
  unsigned taken = 0;

  __device__ unsigned receive() {
    int index = threadIdx.x % WORDS;
    u64 slot;
    do {
      slot = on_device(channel->slots[taken % DEPTH][index]).load(cuda::memory_order_acquire);
    } while (unsigned(slot >> 32) != taken + 1);
    on_device(channel->taken[index]).store(++taken, cuda::memory_order_relaxed);
    return unsigned(slot);
  }
};
