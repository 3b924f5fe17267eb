package io.faro.tools.doctor;

import io.faro.spark.doctor.Finding;
import io.faro.tools.report.Terminal;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/**
 * All findings, as text or as JSON.
 *
 * @param working the transports that have moved data
 */
record DoctorReport(List<Finding> findings, List<String> working) {
  String toText() {
    StringBuilder text = new StringBuilder();
    for (Finding each : findings) {
      text.append(
          String.format(
              Locale.ROOT,
              "%-5s %-17s %s%n",
              each.status(),
              each.check(),
              Terminal.flat(each.detail())));
      if (!each.fix().isEmpty()) {
        text.append(" ".repeat(24)).append("Fix: ").append(Terminal.flat(each.fix())).append('\n');
      }
    }
    return text.append('\n').append(verdict()).toString();
  }

  private String verdict() {
    return working.contains("verbs")
        ? "RDMA works on this host. To test it between hosts, run: spark-submit --master URL faro.jar check"
        : working.isEmpty()
            ? "No one-sided path works. Jobs still run, over Spark's TCP."
            : "Shared memory works between this host's executors. Blocks from other hosts go over Spark's TCP.";
  }

  String toJson() {
    return "{\"working\": ["
        + working.stream().map(DoctorReport::quoted).collect(Collectors.joining(", "))
        + "], \"findings\": [\n"
        + findings.stream()
            .map(
                each ->
                    "  {\"check\": %s, \"status\": %s, \"detail\": %s, \"fix\": %s}"
                        .formatted(
                            quoted(each.check()),
                            quoted(each.status().name().toLowerCase(Locale.ROOT)),
                            quoted(each.detail()),
                            quoted(each.fix())))
            .collect(Collectors.joining(",\n"))
        + "\n]}";
  }

  /** In ASCII, whatever the terminal's encoding. A JSON library would clash with Spark's. */
  static String quoted(String text) {
    return text.chars()
        .mapToObj(
            c ->
                c == '"' || c == '\\'
                    ? "\\" + (char) c
                    : c < ' ' || c > '~' ? "\\u%04x".formatted(c) : Character.toString(c))
        .collect(Collectors.joining("", "\"", "\""));
  }
}
