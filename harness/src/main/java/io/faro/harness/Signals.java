package io.faro.harness;

import java.io.IOException;

/** Sends signals that Java cannot. */
public final class Signals {
  private Signals() {}

  public static void send(String signal, long processId) throws IOException {
    Process kill =
        new ProcessBuilder(
                "sh", "-c", "kill -\"$1\" \"$2\"", "kill", signal, Long.toString(processId))
            .start();
    if (kill.onExit().join().exitValue() != 0) {
      throw new IOException("Cannot send " + signal + " to process " + processId);
    }
  }
}
