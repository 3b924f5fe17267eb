package io.faro.bench.transport;

import static io.faro.tools.report.TextTable.format;

import io.faro.bench.report.JsonOption;
import io.faro.bench.report.Spread;
import io.faro.harness.Workspace;
import io.faro.tools.report.TextTable;
import io.faro.transport.shm.ShmTransport;
import io.faro.transport.verbs.KernelDevices;
import io.faro.transport.verbs.VerbsOptions;
import io.faro.transport.verbs.VerbsTransport;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine;

/**
 * Runs {@link TransportClient} for each transport, in the Soft-RoCE guest where the host has no
 * device.
 */
@CommandLine.Command(
    name = "transport",
    description = "Bandwidth, operations and CPU from 1 KiB to 4 MiB.")
public final class TransportBench implements Callable<Integer> {
  private static final Map<String, String> BASELINES =
      Map.of(
          "shm READ", "memory copy",
          "shm WRITE", "memory copy",
          "verbs READ", "ib_read_bw",
          "verbs WRITE", "ib_write_bw");

  @CommandLine.Option(
      names = "--transports",
      split = ",",
      paramLabel = "NAME",
      description = "shm, verbs, or both (the default).")
  List<String> transports = List.of(ShmTransport.NAME, VerbsTransport.NAME);

  @CommandLine.Option(
      names = "--peer",
      paramLabel = "COMMAND",
      description =
          "Measure verbs against another host, on which this runs a line of shell, such as 'ssh node2'. That host needs perftest, and Java and this checkout at the same paths.")
  String peer = "";

  @CommandLine.Option(
      names = "--interface",
      paramLabel = "LIST",
      description = "As spark.faro.verbs.interface (default: the best card).")
  String network = "";

  @CommandLine.Option(
      names = "--runs",
      paramLabel = "N",
      description = "Turns of each way and size (default: 3).")
  int runs = 3;

  @CommandLine.Mixin JsonOption json = new JsonOption();

  @Override
  public Integer call() throws IOException {
    if (runs < 1 || !List.of(ShmTransport.NAME, VerbsTransport.NAME).containsAll(transports)) {
      throw new IllegalArgumentException(
          "--transports must be shm, verbs or both, and --runs 1 or more");
    }
    VerbsOptions.checkNetwork(network);
    Optional<String> noCard = KernelDevices.REAL.whyNone();
    if (!peer.isBlank() && noCard.isPresent()) {
      throw new IllegalArgumentException(
          "--peer needs a card, but "
              + noCard.get()
              + "; leave it out to measure in an emulated guest");
    }
    json.check();
    Map<String, List<Rate>> all = new LinkedHashMap<>();
    for (String transport : transports) {
      boolean inGuest = transport.equals(VerbsTransport.NAME) && noCard.isPresent();
      String caption =
          transport
              + (inGuest
                  ? " on Soft-RoCE in an emulated guest, where only the ratios mean anything"
                  : "");
      System.err.println("Measuring " + caption);
      List<Rate> rates = measure(transport, inGuest);
      System.out.print(table(caption, rates).toText());
      all.put(caption, rates);
    }
    json.write("transport", all);
    return 0;
  }

  private List<Rate> measure(String transport, boolean inGuest) throws IOException {
    List<String> command = new ArrayList<>(List.of(Workspace.java()));
    command.add("--add-opens=java.base/sun.nio.ch=ALL-UNNAMED");
    // In a short run, a large young generation would charge each allocation with a page fault.
    command.addAll(List.of("-Xmn8m", "-Dslf4j.internal.verbosity=ERROR"));
    if (inGuest) {
      command.add(0, Workspace.root().resolve("scripts/rdma-guest").toString());
      command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    }
    var logging = org.slf4j.Logger.class.getProtectionDomain().getCodeSource().getLocation();
    String classPath = Workspace.benchJar() + ":" + Workspace.faroJar() + ":" + logging.getPath();
    command.addAll(List.of("-cp", classPath, TransportClient.class.getName(), transport));
    command.addAll(List.of("" + runs, inGuest ? "1000" : "500", network));
    command.add(transport.equals(VerbsTransport.NAME) ? peer : "");
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().put("GUEST_TIMEOUT", Integer.toString(300 + 200 * runs));
    Process process = builder.start();
    List<Rate> rates = new ArrayList<>();
    for (String line : process.inputReader(StandardCharsets.UTF_8).lines().toList()) {
      Rate.fromLine(line).ifPresentOrElse(rates::add, () -> System.err.println(line));
    }
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException("The " + transport + " benchmark failed; see the errors above");
    }
    return rates;
  }

  private static TextTable table(String caption, List<Rate> rates) {
    TextTable grid =
        new TextTable(
            caption + " (medians)",
            "KiB | way | MB/s | spread | operations/s | CPU s/GB | speed of baseline | CPU of TCP");
    for (int size : TransportClient.SIZES) {
      Map<String, List<Rate>> byWay =
          rates.stream()
              .filter(rate -> rate.sizeBytes() == size)
              .collect(Collectors.groupingBy(Rate::way, LinkedHashMap::new, Collectors.toList()));
      byWay.forEach(
          (way, turns) -> {
            Spread speed = speed(turns);
            List<Rate> baseline = byWay.get(BASELINES.getOrDefault(way, ""));
            List<Rate> tcp = byWay.getOrDefault("TCP", byWay.get("loopback TCP"));
            grid.add(
                Integer.toString(size >> 10),
                way,
                format("%.1f", speed.median() / 1e6),
                format("%.0f%%", 100 * speed.width()),
                format("%.0f", speed.median() / size),
                cpu(turns) < 0 ? "-" : format("%.3f", cpu(turns)),
                baseline == null
                    ? "-"
                    : format("%.0f%%", 100 * speed.median() / speed(baseline).median()),
                baseline == null || tcp == null
                    ? "-"
                    : format("%.0f%%", 100 * cpu(turns) / cpu(tcp)));
          });
    }
    return grid;
  }

  private static Spread speed(List<Rate> turns) {
    return Spread.of(turns.stream().mapToDouble(Rate::bytesPerSecond));
  }

  private static double cpu(List<Rate> turns) {
    return Spread.of(turns.stream().mapToDouble(Rate::cpuSecondsPerGb)).median();
  }
}
