package io.faro.soak.shuffle.job;

/** What a job presses on. */
public enum Kind {
  /** A small job of any shape. */
  MIXED,
  /** A few tasks read thousands of partitions. */
  COALESCE,
  /** One record of up to 100 MB. */
  HUGE_RECORD,
  /** A shuffle that is larger than the memory overhead. */
  BULK,
  /** Skewed groups, which together fill most of the heap or exceed it. */
  ZIPF,
  /** A sort of more than the heap, whose first records are small. */
  LARGE_LATE,
  /** Records that all point to one large object. */
  SHARED_OBJECT,
  /** A map-side combine of keys on which Java's and Scala's equality differ. */
  ODD_KEYS,
  /** More than the execution memory, in one or two partitions. */
  SPILL
}
