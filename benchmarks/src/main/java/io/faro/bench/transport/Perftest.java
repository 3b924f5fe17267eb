package io.faro.bench.transport;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs ib_read_bw or ib_write_bw between two processes on this host. */
final class Perftest {
  private static final Pattern RESULT =
      Pattern.compile("(?m)^\\s*\\d+\\s+\\d+\\s+[0-9.]+\\s+([0-9.]+)\\s+[0-9.]+\\s*$");
  private static final int MIN_ITERATIONS = 5;
  private static final int MAX_ATTEMPTS = 50;

  private Perftest() {}

  /** Moves about as many bytes as Faro did at {@code like} in a turn, over the same address. */
  static Rate run(String tool, String address, Rate like, long turnMs) throws IOException {
    long iterations = Math.max(MIN_ITERATIONS, (long) (like.operationsPerSecond() * turnMs / 1000));
    List<String> command =
        new ArrayList<>(
            List.of(
                tool,
                "--rdma_cm",
                "--CPU-freq",
                "--noPeak",
                "--size=" + like.sizeBytes(),
                "--iters=" + iterations));
    Process server =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .start();
    try {
      command.add(address.substring(0, address.indexOf(':')));
      String output = "";
      // The client gives up at once if the server is not listening yet.
      for (int attempt = 0; attempt < MAX_ATTEMPTS && server.isAlive(); attempt++) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(200));
        Process client = new ProcessBuilder(command).redirectErrorStream(true).start();
        output = new String(client.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        Matcher result = RESULT.matcher(output);
        if (result.find()) {
          return new Rate(
              tool, like.sizeBytes(), Double.parseDouble(result.group(1)) * (1 << 20), -1);
        }
      }
      throw new IOException(tool + " gave no result:\n" + output);
    } finally {
      server.destroyForcibly().onExit().join();
    }
  }
}
