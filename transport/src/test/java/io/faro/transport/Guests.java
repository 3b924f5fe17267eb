package io.faro.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** What a test can do inside {@code scripts/rdma-guest}. */
public final class Guests {
  private Guests() {}

  public static boolean areTwo() {
    return "2".equals(System.getenv("GUEST_HOSTS"));
  }

  /** The words that run a command in the other guest, or here if there is none. */
  public static List<String> onPeer(String... words) {
    return Stream.concat(areTwo() ? Stream.of("on-peer") : Stream.empty(), Stream.of(words))
        .toList();
  }

  /** The words that start a class of this class path there. */
  public static List<String> javaOnPeer(Class<?> main, String argument) {
    return onPeer(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
        "-Dslf4j.internal.verbosity=ERROR",
        "-cp",
        System.getProperty("java.class.path"),
        main.getName(),
        argument);
  }

  /** Runs a line of shell that must succeed, and returns its output. */
  public static String run(String line) throws IOException {
    return outputOf(List.of("sh", "-c", line));
  }

  public static String runOnPeer(String line) throws IOException {
    return outputOf(onPeer("sh", "-c", line));
  }

  public static void runOnBoth(String line) throws IOException {
    run(line);
    runOnPeer(line);
  }

  private static String outputOf(List<String> words) throws IOException {
    Process process = new ProcessBuilder(words).redirectErrorStream(true).start();
    process.getOutputStream().close();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.onExit().join().exitValue()).as("%s: %s", words, output).isZero();
    return output.strip();
  }

  /** A counter of a Soft-RoCE device here, and the same in the other guest. */
  public static List<Long> counters(String device, String name) throws IOException {
    String line = "cat /sys/class/infiniband/" + device + "/ports/1/hw_counters/" + name;
    return List.of(Long.valueOf(run(line)), Long.valueOf(runOnPeer(line)));
  }
}
