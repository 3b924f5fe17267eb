package io.faro.bench.transport;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Where the other end of a measurement runs.
 *
 * @param shell the words that run one line of shell there, such as {@code ssh node2}; none for this
 *     host
 */
record PeerHost(List<String> shell) {
  static PeerHost of(String words) {
    return new PeerHost(
        Stream.of(words.split("\\s+", -1)).filter(word -> !word.isEmpty()).toList());
  }

  boolean isThisHost() {
    return shell.isEmpty();
  }

  ProcessBuilder command(List<String> words) {
    String line =
        words.stream()
            .map(word -> "'" + word.replace("'", "'\\''") + "'")
            .collect(Collectors.joining(" "));
    return new ProcessBuilder(
        isThisHost() ? words : Stream.concat(shell.stream(), Stream.of(line)).toList());
  }
}
