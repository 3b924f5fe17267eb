package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Workspace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** How {@code scripts/rdma-guest} is to boot. It is immutable. */
record Guest(List<String> variables) {
  static final Guest ONE = new Guest(List.of());
  static final Guest TWO = ONE.with("GUEST_HOSTS=2").with("GUEST_DEVICES=2");

  /** The guest reads jars slowly, so a suite that needs no Spark gets only these. */
  static final String FEW_JARS =
      ".*(transport|gpu-moe|jna|disni|slf4j-api|junit|opentest4j|assertj|awaitility|hamcrest|byte-buddy)[^/]*(/target/.*)?";

  /** A guest is new, so its counters start at zero. */
  private static final String THEN_PACKETS =
      "\"$@\" && count='cat /sys/class/infiniband/*/ports/1/hw_counters/rcvd_pkts' && echo @packets $(sh -c \"$count\")"
          + " && if [ $GUEST_HOSTS = 2 ]; then echo @packets $(on-peer sh -c \"$count\"); fi";

  static final int LARGEST_PACKET_BYTES = 4096;

  Guest with(String variable) {
    return new Guest(Stream.concat(variables.stream(), Stream.of(variable)).toList());
  }

  Command run(String name, List<String> words, Duration limit) throws Exception {
    String script = Workspace.root().resolve("scripts/rdma-guest").toString();
    return Command.run(
        "guest-" + name,
        Stream.of(List.of("env"), variables, List.of(script), words).flatMap(List::stream).toList(),
        limit);
  }

  /** Runs a command that must succeed. Its output then has what {@link #packets} needs. */
  Command countingPackets(String name, List<String> words, Duration limit) throws Exception {
    return run(
            name,
            Stream.concat(Stream.of("bash", "-c", THEN_PACKETS, "guest"), words.stream()).toList(),
            limit)
        .succeeded();
  }

  /** What each guest's kernel says that its Soft-RoCE devices have received. */
  static List<Long> packets(Command run) {
    return Pattern.compile("@packets ([\\d ]+)")
        .matcher(run.output())
        .results()
        .map(line -> Stream.of(line.group(1).split(" ", -1)).mapToLong(Long::parseLong).sum())
        .toList();
  }

  /** The words that run JUnit classes, with the jars that match a pattern. */
  static List<String> suite(String jars, List<String> javaOptions, String... classes) {
    String classPath =
        Stream.of(System.getProperty("java.class.path").split(":", -1))
            .filter(entry -> entry.matches(jars))
            .collect(Collectors.joining(":"));
    List<String> words =
        new ArrayList<>(
            List.of(
                Workspace.java(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED"));
    words.addAll(javaOptions);
    words.addAll(
        List.of(
            "-cp",
            classPath,
            "org.junit.platform.console.ConsoleLauncher",
            "execute",
            "--disable-ansi-colors",
            "--fail-if-no-tests"));
    Stream.of(classes).forEach(name -> words.addAll(List.of("--select-class", name)));
    return words;
  }

  static void assertAllPassed(Command suite) {
    assertThat(suite.succeeded().output())
        .containsPattern(" 0 tests skipped")
        .containsPattern(" 0 tests aborted")
        .containsPattern("[1-9]\\d* tests successful");
  }

  /** The settings of a local cluster whose second executor runs in the second guest. */
  static Map<String, String> oneExecutorInEach() {
    return Map.of(
        "spark.driver.host", "guest1",
        "spark.executorEnv.JAVA_HOME",
            Workspace.root().resolve("scripts/rdma-guest.d/split-jdk").toString(),
        "spark.network.timeout", "900s",
        "spark.executor.heartbeatInterval", "120s");
  }
}
