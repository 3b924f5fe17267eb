package io.faro.harness;

import java.io.IOException;

/** Sends signals that Java cannot. */
public final class Signals {
  private Signals() {}

  public static void send(String signal, long processId) throws IOException {
    var unused =
        Workspace.run(
            "Cannot send " + signal + " to process " + processId,
            "sh",
            "-c",
            "kill -\"$1\" \"$2\"",
            "kill",
            signal,
            Long.toString(processId));
  }
}
