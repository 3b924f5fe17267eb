package io.faro.moe.exchange;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Set-up in steps that all ranks take together. If a step fails on one rank, it fails on all, with
 * that cause.
 */
final class Steps {
  private static final String SEPARATOR = "\0";

  interface Step {
    List<String> run() throws IOException;
  }

  private Steps() {}

  /** Returns every rank's fields. */
  static List<List<String>> together(Wiring wiring, Step step) throws IOException {
    String mine;
    try {
      mine = SEPARATOR + String.join(SEPARATOR, step.run());
    } catch (IOException | RuntimeException e) {
      try {
        wiring.allGather().of(e.toString().replace(SEPARATOR, " "));
      } catch (IOException | RuntimeException alsoFailed) {
        e.addSuppressed(alsoFailed);
      }
      throw e;
    }
    List<List<String>> all = new ArrayList<>();
    for (String text : wiring.allGather().of(mine)) {
      if (!text.startsWith(SEPARATOR)) {
        throw new IOException("Rank " + all.size() + " cannot start: " + text);
      }
      all.add(List.of(text.substring(1).split(SEPARATOR, -1)));
    }
    return all;
  }
}
