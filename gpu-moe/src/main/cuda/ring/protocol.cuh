// What the host and the resident kernel share. Layout.java, Message.java and OpCode.java
// describe it.
#pragma once
#include "../job.cuh"

using u64 = unsigned long long;

constexpr int RESIDENT_THREADS = 512;
constexpr int MAX_JOBS = 8;
constexpr int MAX_SMALL_TOKENS = 32;
constexpr int MAX_INLINE_FLOATS = 12;
constexpr int MAX_RELAYED_AT_ONCE = 16;

// A message is PARTS times two words, and as many neighbouring lanes handle one.
constexpr int PARTS = 8;
constexpr int HEAD_PART = 1;
constexpr int FIRST_BODY_PART = 2;
constexpr int OPERAND_PARTS = 3;

enum Order : int { ACTIVE = 1, PAUSED, STOPPED };
enum Ending : int { STAYING, ORDERED, IDLE, HOST_GONE };
enum Status : int { DONE = 1, REFUSED };
enum Arithmetic : int { ADD, SUBTRACT, MULTIPLY, DIVIDE };
enum Operation : int {
  LEAVE,
  INLINE,
  VECTOR,
  COPY,
  RELAY,
  LAYOUT,
  SCATTER,
  EXPAND,
  REDUCE,
  GATHER
};

// The start of the mapped host memory. The host writes the first line, and the kernel the next two.
struct alignas(4096) Shared {
  u64 order, pulse, key, slots, idle_nanos, host_nanos, launch, job_count;
  alignas(128) u64 acknowledged;
  u64 heartbeat, served, polls, empty_polls, invalid_slots;
  alignas(128) u64 ended;
  alignas(128) Job jobs[MAX_JOBS];
};

// A request's head and the first half of its body: all that a worker needs.
struct Command {
  int operation, job, count, option;
  u64 addresses[6];
};

// The whole warp calls this, and each lane gets the seal of the message that it has a part of.
__device__ inline u64 seal_of(ulonglong2 words, u64 stamp) {
  int part = threadIdx.x % PARTS;
  long long a = words.x + stamp + part * 0x9E3779B97F4A7C15,
            b = words.y - stamp + part * 0xD6E8FEB86659FD93;
  u64 sum = part == 0 ? 0 : u64(a) * u64(b) ^ __mul64hi(a, b);
#pragma unroll
  for (int step = 1; step < PARTS; step *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, step);
  return sum;
}

__device__ inline float calculate(int arithmetic, float a, float b) {
  return arithmetic == ADD        ? a + b
         : arithmetic == SUBTRACT ? a - b
         : arithmetic == MULTIPLY ? a * b
                                  : a / b;
}
