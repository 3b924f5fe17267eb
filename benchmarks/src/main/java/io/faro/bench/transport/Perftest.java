package io.faro.bench.transport;

import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Runs ib_read_bw or ib_write_bw between this host and the peer's. */
final class Perftest {
  private static final Pattern RESULT =
      Pattern.compile("(?m)^\\s*\\d+\\s+\\d+\\s+[0-9.]+\\s+([0-9.]+)\\s+[0-9.]+\\s*$");
  private static final int MIN_ITERATIONS = 5;
  private static final int MAX_PAIRS = 3;
  private static final int MAX_ATTEMPTS = 50;

  /** Nothing else would end a server that no client reaches, or a client that polls in vain. */
  private static final List<String> TIME_LIMIT = List.of("timeout", "60");

  private Perftest() {}

  /** Moves about as many bytes as Faro did at {@code like} in a turn, from the same address. */
  static Rate run(String tool, PeerHost peer, InetAddress address, Rate like, long turnMs)
      throws IOException {
    if (address instanceof Inet6Address) {
      throw new IOException(
          "This comparison needs an IPv4 address on both cards; name their subnet with --interface");
    }
    long iterations = Math.max(MIN_ITERATIONS, (long) (like.operationsPerSecond() * turnMs / 1000));
    List<String> command =
        List.of(
            tool,
            "--rdma_cm",
            "--CPU-freq",
            "--noPeak",
            "--size=" + like.sizeBytes(),
            "--iters=" + iterations);
    String output = "";
    // On a busy host the two programs can miss each other in their set-up, and then wait in vain.
    for (int pair = 0; pair < MAX_PAIRS; pair++) {
      output = runPair(command, peer, address);
      Matcher result = RESULT.matcher(output);
      if (result.find()) {
        return new Rate(
            tool, like.sizeBytes(), Double.parseDouble(result.group(1)) * (1 << 20), -1);
      }
    }
    throw new IOException(
        tool + " gave no result; is perftest installed on both hosts?\n" + output);
  }

  /** Returns the client's last output. */
  private static String runPair(List<String> command, PeerHost peer, InetAddress address)
      throws IOException {
    Process server =
        peer.command(Stream.concat(TIME_LIMIT.stream(), command.stream()).toList())
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .start();
    try {
      String output = "";
      // The client gives up at once if the server is not listening yet.
      for (int attempt = 0; attempt < MAX_ATTEMPTS && server.isAlive(); attempt++) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(200));
        Process client =
            new ProcessBuilder(
                    Stream.of(TIME_LIMIT, command, List.of(address.getHostAddress()))
                        .flatMap(List::stream)
                        .toList())
                .redirectErrorStream(true)
                .start();
        output = new String(client.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (RESULT.matcher(output).find()) {
          server.onExit().completeOnTimeout(server, 10, TimeUnit.SECONDS).join();
          break;
        }
      }
      return output;
    } finally {
      server.destroy();
      server.onExit().join();
    }
  }
}
