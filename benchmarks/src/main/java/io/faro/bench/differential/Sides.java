package io.faro.bench.differential;

import java.io.IOException;
import java.time.Duration;

/** Stock Spark and Faro, each of which runs a job on request. */
interface Sides {
  Attempt stock(long seed, Limits limits, Duration patience) throws IOException;

  Attempt faro(long seed, Limits limits, Duration patience) throws IOException;

  /** Gives Faro's next job new processes. */
  void restartFaro() throws IOException;
}
