// The first block, and the only one that polls the host. In each poll it reads a window of slots at
// once, and answers them up to the first that is empty or needs the workers. The window grows with
// the traffic. The last warp has no slots: it is the steward, which serves the control block.
#pragma once
#include "channel.cuh"

constexpr int LEADER_WARPS = RESIDENT_THREADS / WARP;
constexpr int MAX_WINDOW = (RESIDENT_THREADS - WARP) / PARTS;
constexpr int STEWARD = RESIDENT_THREADS - WARP;
constexpr int POLLS_FOR_EACH_BEAT = 16;

__device__ inline ulonglong2 read_host(const void *address) {
  ulonglong2 words;
  asm volatile("ld.acquire.sys.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(words.x), "=l"(words.y)
               : "l"(address)
               : "memory");
  return words;
}

__device__ inline void write_host(void *address, ulonglong2 words) {
  asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(words.x),
               "l"(words.y)
               : "memory");
}

__device__ inline u64 from_part(u64 word, int part) {
  return __shfl_sync(ALL_LANES, word, part, PARTS);
}

// They go on from launch to launch.
struct Tallies {
  u64 heartbeat, served, polls, empty_polls, invalid_slots;

  __device__ void publish(Shared *shared, u64 order) const {
    write_host(&shared->served, {served, polls});
    write_host(&shared->empty_polls, {empty_polls, invalid_slots});
    if (order % 4 != ACTIVE) __threadfence_system();  // The host may then take them as final.
    write_host(&shared->acknowledged, {order, heartbeat});
  }
};

struct Steward {
  u64 idle_nanos, host_nanos, pulse, served, pulse_at, served_at;

  __device__ Ending judge(ulonglong2 control, u64 served_now) {
    u64 now = device_clock();
    if (control.y != pulse) pulse_at = now;
    if (served_now != served) served_at = now;
    pulse = control.y;
    served = served_now;
    return control.x % 4 == STOPPED       ? ORDERED
           : now - pulse_at > host_nanos  ? HOST_GONE
           : now - served_at > idle_nanos ? IDLE
                                          : STAYING;
  }
};

// A caller that waits for each reply has written nothing when the next poll arrives, and its
// request then waits for the poll after that. So after a lone reply the leader holds off for about
// as long as such callers have needed.
struct Pace {
  static constexpr int MOST_CYCLES = 8192, LONGER = 96, WATCHED_POLLS = 4;
  int hold_cycles = 0, hits_in_a_row = 0, polls_since_lone_reply = WATCHED_POLLS;

  __device__ void after_poll(int served, bool lone) {
    if (served > 0 && polls_since_lone_reply < WATCHED_POLLS) {
      hits_in_a_row = polls_since_lone_reply == 0 ? min(hits_in_a_row + 1, MOST_CYCLES) : 0;
      hold_cycles += hits_in_a_row > 0 ? -hits_in_a_row : LONGER;
      hold_cycles = min(max(hold_cycles, 0), MOST_CYCLES);
    }
    polls_since_lone_reply = lone         ? 0
                             : served > 0 ? WATCHED_POLLS
                                          : min(polls_since_lone_reply + 1, WATCHED_POLLS);
  }

  __device__ void before_poll() const {
    unsigned start = clock();
    while (polls_since_lone_reply == 0 && unsigned(clock()) - start < hold_cycles) continue;
  }
};

__device__ inline bool is_well_formed(ulonglong2 head, unsigned jobs) {
  unsigned operation = head.x, job = head.x >> 32, count = head.y, option = head.y >> 32;
  if (operation >= LAYOUT) return operation <= GATHER && job < jobs && count <= MAX_SMALL_TOKENS;
  return job == 0 && count <= INT_MAX &&
         (operation == INLINE   ? count <= MAX_INLINE_FLOATS && option <= DIVIDE
          : operation == VECTOR ? option <= DIVIDE
          : operation == COPY   ? count % 4 == 0
                                : operation == RELAY && option <= MAX_RELAYED_AT_ONCE);
}

// The results of two floats each, of which `left` are within the vector.
__device__ inline u64 calculate_pair(int arithmetic, u64 a, u64 b, int left) {
  float low = calculate(arithmetic, __uint_as_float(a), __uint_as_float(b));
  float high = calculate(arithmetic, __uint_as_float(a >> 32), __uint_as_float(b >> 32));
  return (left > 0 ? __float_as_uint(low) : 0) | u64(left > 1 ? __float_as_uint(high) : 0) << 32;
}

__device__ inline ulonglong2 calculate_inline(ulonglong2 words, ulonglong2 head) {
  int arithmetic = head.y >> 32, left = int(head.y) - 4 * (threadIdx.x % PARTS - FIRST_BODY_PART);
  return {calculate_pair(arithmetic, words.x, __shfl_down_sync(ALL_LANES, words.x, OPERAND_PARTS),
                         left),
          calculate_pair(arithmetic, words.y, __shfl_down_sync(ALL_LANES, words.y, OPERAND_PARTS),
                         left - 2)};
}

// The whole warp calls this. The SM's number and the clock are what only the device can know.
__device__ inline ulonglong2 make_reply(ulonglong2 body, Status status, u64 stamp) {
  int part = threadIdx.x % PARTS;
  unsigned sm;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  ulonglong2 words = part == HEAD_PART ? ulonglong2{u64(sm) << 32 | status, device_clock()}
                     : part < FIRST_BODY_PART + OPERAND_PARTS && status == DONE ? body
                                                                                : ulonglong2{};
  u64 seal = seal_of(words, stamp);
  return part == 0 ? ulonglong2{stamp, seal} : words;
}

enum Finding : int { EMPTY, FOR_WORKERS, ANSWERED_HERE, MALFORMED };

// The whole warp calls this. Lanes of a slot outside the window find it empty.
__device__ inline Finding look(const ulonglong2 *request, bool in_window, u64 stamp, unsigned jobs,
                               ulonglong2 &words, ulonglong2 &head) {
  words = in_window ? read_host(request) : ulonglong2{};
  bool present = from_part(words.x, 0) == stamp && in_window;
  if (!__any_sync(ALL_LANES, present)) return EMPTY;
  bool sealed = seal_of(words, stamp) == from_part(words.y, 0);
  if (__any_sync(ALL_LANES, present && !sealed)) {
    // The parts may be read in any order. The host writes the stamp last, so now all are there.
    __syncwarp();
    if (present) words = read_host(request);
    sealed = seal_of(words, stamp) == from_part(words.y, 0);
  }
  head = {from_part(words.x, HEAD_PART), from_part(words.y, HEAD_PART)};
  return !present                                 ? EMPTY
         : !sealed || !is_well_formed(head, jobs) ? MALFORMED
         : unsigned(head.x) == INLINE             ? ANSWERED_HERE
                                                  : FOR_WORKERS;
}

__device__ inline void lead(Shared *shared, Channels *channels) {
  // Odd and even polls have their own places, so that one barrier in each is enough.
  __shared__ int stops[2][LEADER_WARPS];
  __shared__ ulonglong2 verdicts[2];
  __shared__ ulonglong2 errand[WORDS / 4], outcome[WORDS / 4];

  const u64 key = shared->key, launch = shared->launch;
  const unsigned slots = shared->slots, jobs = shared->job_count;
  const ulonglong2 *requests = reinterpret_cast<const ulonglong2 *>(shared + 1);
  ulonglong2 *replies = reinterpret_cast<ulonglong2 *>(shared + 1) + slots * PARTS;
  const int slot = threadIdx.x / PARTS, part = threadIdx.x % PARTS, warp = threadIdx.x / WARP;
  const bool serves_worker = threadIdx.x / WORDS < gridDim.x - 1;
  Sender commands = {&channels[threadIdx.x / WORDS].commands};
  Receiver results = {&channels[threadIdx.x / WORDS].results};
  Tallies tallies = {shared->heartbeat, shared->served, shared->polls, shared->empty_polls,
                     shared->invalid_slots};
  Steward steward = {shared->idle_nanos, shared->host_nanos, 0, 0, device_clock(), device_clock()};
  Pace pace;
  u64 order = shared->order, ending = STAYING;
  // All have read the tallies before the steward writes them.
  order = __syncthreads_and(order % 4 == ACTIVE) ? ACTIVE : PAUSED;

  for (unsigned poll = 0, window = 1; ending == STAYING; poll++) {
    bool active = order % 4 == ACTIVE, beats = !active || poll % POLLS_FOR_EACH_BEAT == 1;
    u64 number = tallies.served + slot, stamp = key + number;
    unsigned at = (unsigned(number) & slots - 1) * PARTS + part;
    ulonglong2 words = {}, head = {}, reply = {};
    Finding finding = EMPTY;
    if (active && warp * (WARP / PARTS) < window) {
      pace.before_poll();
      finding = look(requests + at, slot < window, stamp, jobs, words, head);
      if (__any_sync(ALL_LANES, finding >= ANSWERED_HERE))
        reply =
            make_reply(calculate_inline(words, head), finding == MALFORMED ? REFUSED : DONE, stamp);
      // The first slot has no other to wait for.
      if (slot == 0 && finding >= ANSWERED_HERE) write_host(replies + at, reply);
    } else if (beats && threadIdx.x == STEWARD) {
      ulonglong2 control = read_host(&shared->order);
      verdicts[poll % 2] = {control.x, u64(steward.judge(control, tallies.served))};
    }
    // The first slot that is not answered here, times two, plus one if it is for the workers.
    int stop =
        __reduce_min_sync(ALL_LANES, finding >= ANSWERED_HERE ? INT_MAX : 2 * slot + finding);
    if (threadIdx.x % WARP == 0) stops[poll % 2][warp] = stop;
    bool any_malformed = __syncthreads_or(finding == MALFORMED);
    stop = __reduce_min_sync(ALL_LANES, stops[poll % 2][threadIdx.x % LEADER_WARPS]);

    int served = stop / 2;
    if (slot > 0 && slot < served) write_host(replies + at, reply);
    if (stop % 2 == FOR_WORKERS) {
      bool carries = slot == served && part >= HEAD_PART && part < HEAD_PART + WORDS / 4;
      if (carries) errand[part - HEAD_PART] = words;
      __syncthreads();
      bool has_results = unsigned(errand[0].x) == RELAY,
           replies_here = warp == served / (WARP / PARTS);
      if (serves_worker) {
        commands.send(reinterpret_cast<unsigned *>(errand)[threadIdx.x % WORDS]);
        commands.look_ahead();
      }
      if (replies_here) reply = make_reply({}, DONE, stamp);  // While the workers work.
      unsigned result = serves_worker ? results.receive() : 0;
      if (threadIdx.x < WORDS) reinterpret_cast<unsigned *>(outcome)[threadIdx.x] = result;
      __syncthreads();
      if (replies_here && has_results)
        reply = make_reply(carries ? outcome[part - HEAD_PART] : ulonglong2{}, DONE, stamp);
      if (slot == served) write_host(replies + at, reply);
      served++;
    }
    if (any_malformed)
      tallies.invalid_slots +=
          __syncthreads_count(finding == MALFORMED && part == 0 && slot < served);
    tallies.served += served;
    tallies.polls += active;
    tallies.empty_polls += active && served == 0;
    // Reading past the last request takes from the host the lines that it is about to write.
    window = min(min(MAX_WINDOW, slots), served < window ? 2 : 4 * window);
    pace.after_poll(
        served, served == 1 && warp == 0 && !__any_sync(ALL_LANES, slot == 1 && finding != EMPTY));
    if (beats) {
      order = verdicts[poll % 2].x;
      ending = verdicts[poll % 2].y;
      tallies.heartbeat++;
      if (threadIdx.x == STEWARD) tallies.publish(shared, order);
    }
  }

  if (serves_worker) commands.send(LEAVE);
  __syncthreads();
  if (threadIdx.x == STEWARD) {
    __threadfence_system();
    write_host(&shared->ended, {launch, ending});
  }
}
