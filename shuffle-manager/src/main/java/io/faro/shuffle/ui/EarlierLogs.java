package io.faro.shuffle.ui;

import io.faro.shuffle.metrics.Counter;
import io.faro.spark.metrics.SqlNames;
import io.faro.spark.ui.HashJoinEvent;
import io.faro.spark.ui.RuleEvent;
import java.util.function.ToLongFunction;
import org.apache.spark.scheduler.SparkListenerEvent;

/** Fills in what the event logs and History Server stores of earlier releases lack. */
public final class EarlierLogs {
  /** Of a log without a {@link StatusEvent}. */
  static final StatusEvent STATUS = new StatusEvent("", "", "not recorded", null);

  private EarlierLogs() {}

  /** The event as it would be written today. */
  static SparkListenerEvent upgraded(SparkListenerEvent event) {
    return event instanceof HashJoinEvent join
        ? new RuleEvent(
            join.query(),
            SqlNames.HASH_JOINS,
            RuleEvent.FIRED,
            "hash join",
            "this log does not say why")
        : event;
  }

  /** The bytes that came by READ or WRITE, where the counters do not say over which transport. */
  public static long bytesOfUnknownTransport(ToLongFunction<Counter> counters) {
    return counters.applyAsLong(Counter.READ_BYTES)
        + counters.applyAsLong(Counter.WRITE_BYTES)
        - counters.applyAsLong(Counter.RDMA_BYTES)
        - counters.applyAsLong(Counter.SHM_BYTES);
  }
}
