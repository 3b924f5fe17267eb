package io.faro.soak.shuffle;

import java.io.IOException;
import java.time.Duration;

/** Stock Spark and Faro, each of which runs a job on request. */
interface JobRunners {
  Attempt stock(long seed, Limits limits, Duration patience) throws IOException;

  Attempt faro(long seed, Limits limits, Duration patience) throws IOException;

  /** Gives the next job new processes. */
  void restart() throws IOException;
}
