// Reads each row once and writes it to all of its destinations. Lane k of a warp holds the
// destination of choice k.
#pragma once
#include <cuda_fp8.h>

#include "job.cuh"

constexpr int SCATTER_UNITS = 2;

struct Target {
  char *row;
  float *scales;
};

// A staged peer gets one wire row for all of a token's choices there, and sends back one partial
// sum.
__device__ inline void route_to_wire(const Job &job, Segment me, char *staging, int row,
                                     Target &target, Route &route) {
  int first = __ffs(__match_any_sync(ALL_LANES, reinterpret_cast<uintptr_t>(staging))) - 1;
  bool sends = staging && me.lane == first;
  if (sends) {
    int entry = me.token * job.top_k + me.lane, bin = job.experts + owner_of(job, job.ids[entry]);
    size_t place =
        job.chunk_starts[entry / CHUNK * (job.experts + job.ranks) + bin] + job.places[entry].y;
    target.row = staging + place * job.wire_bytes;
    target.scales = reinterpret_cast<float *>(target.row + job.wire_scales_at);
    route.source = staging + place * job.hidden * sizeof(float);
  }
  if (staging) route.kind = sends ? PARTIAL : COVERED;
  for (unsigned senders = __ballot_sync(ALL_LANES, sends && me.leads); senders;) {
    int sender = take_lane(senders);
    WireEntry *entries =
        reinterpret_cast<WireEntry *>(from_lane(target.row, sender) + job.wire_entries_at);
    if (me.lane < job.top_k) entries[me.lane] = {first == sender ? row : -1, route.weight};
  }
}

__device__ inline void route_to_row(const Job &job, const Peer &peer, size_t row, Target &target,
                                    Route &route) {
  target = {peer.rows + row * job.row_bytes, peer.scales + row * job.scale_groups};
  route.source = peer.outputs + row * job.output_bytes;
  route.kind = ROW;
}

// Finds this lane's destination, and leaves the way back for combine.
__device__ inline Target route_token(const Job &job, Segment me) {
  Target target = {};
  Route route = {};
  char *staging = nullptr;
  int entry = me.token * job.top_k + me.lane, row = -1;
  if (me.lane < job.top_k) {
    int expert = job.ids[entry], place = job.places[entry].x;
    route.weight = job.weights[entry];
    if (unsigned(expert) < unsigned(job.experts)) {
      Peer peer = job.peers[owner_of(job, expert)];
      row = job.bases[expert] +
            job.chunk_starts[entry / CHUNK * (job.experts + job.ranks) + expert] + place;
      staging = peer.staging;
      if (!staging) route_to_row(job, peer, row, target, route);
    } else if (expert != -1) {
      route.kind = INVALID;
    }
  }
  if (job.staged) route_to_wire(job, me, staging, row, target, route);
  if (me.leads && me.lane < job.top_k) job.routes[entry] = route;
  return target;
}

// The same for a wire row that has arrived.
__device__ inline Target route_wire_row(const Job &job, Segment me, const char *wire_row) {
  Target target = {};
  if (me.lane < job.top_k) {
    WireEntry entry = reinterpret_cast<const WireEntry *>(wire_row + job.wire_entries_at)[me.lane];
    Route route = {nullptr, entry.weight, entry.row == -1 ? SKIPPED : INVALID};
    if (unsigned(entry.row) < unsigned(job.max_rows))
      route_to_row(job, job.peers[job.rank], entry.row, target, route);
    if (me.leads) job.routes[me.token * job.top_k + me.lane] = route;
  }
  return target;
}

using Router = Target(const Job &, Segment);

// Returns false if the batch has no segment for this warp.
template <typename Unit, bool FROM_WIRE, Router ROUTE = route_token>
__device__ inline bool scatter(const Job &job, unsigned warp) {
  int units = job.row_bytes / sizeof(Unit);
  Segment me = segment_of<SCATTER_UNITS>(warp, units);
  if (me.token >= job.count) return false;
  const char *source = job.tokens + size_t(me.token) * (FROM_WIRE ? job.wire_bytes : job.row_bytes);
  Unit held[SCATTER_UNITS] = {};
#pragma unroll
  for (int i = 0; i < SCATTER_UNITS; i++) {
    if (me.first + i * WARP < units)
      held[i] = __ldcs(reinterpret_cast<const Unit *>(source) + me.first + i * WARP);
  }
  Target target = FROM_WIRE ? route_wire_row(job, me, source) : ROUTE(job, me);
  for (unsigned lanes = __ballot_sync(ALL_LANES, target.row != nullptr); lanes;) {
    int lane = take_lane(lanes);
    Unit *row = reinterpret_cast<Unit *>(from_lane(target.row, lane));
#pragma unroll
    for (int i = 0; i < SCATTER_UNITS; i++) {
      if (me.first + i * WARP < units) row[me.first + i * WARP] = held[i];
    }
    if (FROM_WIRE && me.leads) {
      float *scales = from_lane(target.scales, lane);
      for (int i = me.lane; i < job.scale_groups; i += WARP)
        scales[i] = reinterpret_cast<const float *>(source + job.wire_scales_at)[i];
    }
  }
  return true;
}

constexpr int FP8_UNITS = 4;
constexpr float FP8_MAX = 448;
constexpr float LEAST_MAGNITUDE = 1e-30f;

// A lane takes N values at a time, so SCALE_GROUP / N neighbouring lanes share a scale.
template <typename T, int N, bool ALIGNED, Router ROUTE = route_token>
__device__ inline bool scatter_fp8(const Job &job, unsigned warp) {
  Segment me = segment_of<FP8_UNITS>(warp, (job.hidden + N - 1) / N);
  if (me.token >= job.count) return false;
  const T *source = reinterpret_cast<const T *>(job.tokens) + size_t(me.token) * job.hidden;
  Pack<T, N> held[FP8_UNITS] = {};
#pragma unroll
  for (int i = 0; i < FP8_UNITS; i++) {
    int at = (me.first + i * WARP) * N;
    if (ALIGNED && at < job.hidden) held[i] = *reinterpret_cast<const Pack<T, N> *>(source + at);
#pragma unroll
    for (int j = 0; j < N; j++) {
      if (!ALIGNED && at + j < job.hidden) held[i].values[j] = source[at + j];
    }
  }
  Target target = ROUTE(job, me);

  using Bytes = Pack<__nv_fp8x2_storage_t, N / 2>;
  constexpr int LANES_IN_GROUP = SCALE_GROUP / N, GROUPS_IN_UNIT = WARP / LANES_IN_GROUP;
  Bytes bytes[FP8_UNITS];
  float scale =
      0;  // Lane g keeps the scale of the segment's group g, so one store writes them all.
#pragma unroll
  for (int i = 0; i < FP8_UNITS; i++) {
    float most = LEAST_MAGNITUDE;
#pragma unroll
    for (int j = 0; j < N; j++) most = fmaxf(most, fabsf(float(held[i].values[j])));
#pragma unroll
    for (int step = LANES_IN_GROUP / 2; step > 0; step /= 2)
      most = fmaxf(most, __shfl_xor_sync(ALL_LANES, most, step));
    float factor = FP8_MAX / most,
          of_group = __shfl_sync(ALL_LANES, most, me.lane % GROUPS_IN_UNIT * LANES_IN_GROUP);
    if (me.lane / GROUPS_IN_UNIT == i) scale = of_group;
#pragma unroll
    for (int j = 0; j < N; j += 2) {
      float2 pair = {float(held[i].values[j]) * factor, float(held[i].values[j + 1]) * factor};
      bytes[i].values[j / 2] = __nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE, __NV_E4M3);
    }
  }
  scale /= FP8_MAX;
  int group = (me.first - me.lane) / LANES_IN_GROUP + me.lane;
  bool has_scale = me.lane < FP8_UNITS * GROUPS_IN_UNIT && group < job.scale_groups;

  for (unsigned lanes = __ballot_sync(ALL_LANES, target.row != nullptr); lanes;) {
    int lane = take_lane(lanes);
    char *row = from_lane(target.row, lane);
    float *scales = from_lane(target.scales, lane);
#pragma unroll
    for (int i = 0; i < FP8_UNITS; i++) {
      int at = (me.first + i * WARP) * N;
      if (ALIGNED && at < job.hidden) *reinterpret_cast<Bytes *>(row + at) = bytes[i];
#pragma unroll
      for (int j = 0; j < N; j++) {
        if (!ALIGNED && at + j < job.hidden)
          row[at + j] = char(bytes[i].values[j / 2] >> j % 2 * 8);
      }
    }
    if (has_scale) scales[group] = scale;
  }
  return true;
}
