// Which bins a (token, choice) entry is counted in: its expert's, and perhaps a staged peer's.
#pragma once
#include "job.cuh"

__device__ inline bool report_if_invalid(const Job &job, int entry, int expert) {
  bool invalid = expert < -1 || expert >= job.experts;
  if (invalid) *job.fault = (unsigned long long)(entry + 1) << 32 | unsigned(expert);
  return invalid;
}

__device__ inline int wire_bin(const Job &job, int entry, int expert) {
  int rank = owner_of(job, expert);
  if (!job.peers[rank].staging) return -1;
  for (int other = entry - entry % job.top_k; other < entry; other++) {
    unsigned id = job.ids[other];
    if (id < unsigned(job.experts) && owner_of(job, id) == rank) return -1;
  }
  return job.experts + rank;
}
