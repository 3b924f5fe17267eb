package io.faro.tools.check;

import io.faro.spark.conf.Mode;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import io.faro.spark.driver.DriverClient;
import io.faro.spark.driver.PeerInfo;
import io.faro.spark.runtime.ConfiguredTransports;
import io.faro.tools.doctor.Measurement;
import io.faro.tools.doctor.TransportProbe;
import io.faro.transport.Budget;
import io.faro.transport.Hosts;
import io.faro.transport.Secret;
import io.faro.transport.registry.TransportType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;

/**
 * One barrier task of the check. The first task of each executor opens the transports as a shuffle
 * would. In each round it reads from the executor that many places further on. Then all read from
 * all.
 */
final class CheckTask implements AutoCloseable {
  /** Each round costs a barrier, and so a second. */
  static final int MAX_ROUNDS = 15;

  private static final String SEPARATOR = "\0";
  private static final String PROBLEM = "!";

  /** The problem of a host that has no such device, which is no fault. */
  private static final String ABSENT = PROBLEM + "no RDMA device";

  private final SparkEnv env = SparkEnv.get();
  private final Settings settings = Settings.of(env.conf());
  private final List<String> names = settings.get(Setting.TRANSPORTS);
  private final Map<String, TransportProbe> probes = new LinkedHashMap<>();
  private final List<Budget> budgets = new ArrayList<>();
  private final Set<String> failedOffers = new HashSet<>();

  static List<CheckResult> run(String token) {
    try (CheckTask check = new CheckTask()) {
      return check.take(BarrierTaskContext.get(), token);
    }
  }

  private List<CheckResult> take(BarrierTaskContext task, String token) {
    List<String> ids = List.of(task.allGather(env.executorId()));
    boolean leads = ids.indexOf(env.executorId()) == task.partitionId();
    // By executor: its host, and then an offer or a problem for each transport.
    Map<String, List<String>> offers = new TreeMap<>(PeerInfo.ID_ORDER);
    String[] texts = task.allGather(leads ? offer(token) : "");
    for (int i = 0; i < texts.length; i++) {
      offers.putIfAbsent(ids.get(i), List.of(texts[i].split(SEPARATOR, -1)));
    }
    List<Map.Entry<String, List<String>>> all = List.copyOf(offers.entrySet());
    int place = List.copyOf(offers.keySet()).indexOf(env.executorId());
    List<CheckResult> results = new ArrayList<>();
    // A lone executor measures itself.
    for (int round = 1; round <= Math.max(1, Math.min(MAX_ROUNDS, all.size() - 1)); round++) {
      Map.Entry<String, List<String>> owner = all.get((place + round) % all.size());
      if (leads) {
        results.add(measure(all.get(place).getValue(), owner.getKey(), owner.getValue()));
      }
      task.barrier();
    }
    // All take the same number, since each also accepts that many connections.
    int mostOwners =
        Stream.of(task.allGather(String.valueOf(ownersWithinLimits())))
            .mapToInt(Integer::parseInt)
            .min()
            .orElseThrow();
    if (leads) {
      List<LoadPhase.Owner> owners = new ArrayList<>();
      for (int step = 1; step <= Math.min(mostOwners, all.size() - 1); step++) {
        Map.Entry<String, List<String>> owner = all.get((place + step) % all.size());
        forLoad(owner.getKey(), owner.getValue()).ifPresent(owners::add);
      }
      results.add(LoadPhase.run(env.executorId(), host(), owners));
    }
    task.barrier(); // No owner leaves while another still reads from it.
    return results;
  }

  /** By the first transport that reaches it, unless that has already failed. */
  private Optional<LoadPhase.Owner> forLoad(String owner, List<String> theirs) {
    for (int i = 0; i < names.size(); i++) {
      TransportProbe probe = probes.get(names.get(i));
      String offer = theirs.get(i + 1);
      if (probe != null
          && !offer.startsWith(PROBLEM)
          && !failedOffers.contains(offer)
          && probe.reaches(theirs.get(0), offer)) {
        return Optional.of(new LoadPhase.Owner(owner, probe, offer));
      }
    }
    return Optional.empty();
  }

  private String offer(String token) {
    Secret secret = DriverClient.secret(token, env.securityManager());
    List<String> fields = new ArrayList<>(List.of(Hosts.thisHost()));
    for (String name : names) {
      try {
        TransportProbe probe =
            new TransportProbe(
                receiver ->
                    ConfiguredTransports.open(
                        name,
                        settings,
                        settings.transportOptions(host()),
                        secret,
                        budget(),
                        receiver));
        probes.put(name, probe);
        fields.add(probe.offer());
      } catch (IOException | LinkageError e) {
        fields.add(
            TransportType.named(name).whyAbsent().isPresent()
                ? ABSENT
                : PROBLEM + String.valueOf(e.getMessage()).replace(SEPARATOR, " "));
      }
    }
    return String.join(SEPARATOR, fields);
  }

  private Budget budget() {
    Budget budget =
        new Budget(
            LoadPhase.MAX_OWNERS * LoadPhase.BUDGET_PER_OWNER,
            8 * LoadPhase.MAX_OWNERS,
            4 * LoadPhase.MAX_OWNERS);
    budgets.add(budget);
    return budget;
  }

  /** Opening a transport has lowered its budget to what the memlock limit allows. */
  private long ownersWithinLimits() {
    return budgets.stream()
        .mapToLong(budget -> Math.max(1, budget.maxBytes() / LoadPhase.BUDGET_PER_OWNER))
        .min()
        .orElse(LoadPhase.MAX_OWNERS);
  }

  private String host() {
    return env.blockManager().blockManagerId().host();
  }

  private PairResult measure(List<String> own, String owner, List<String> theirs) {
    List<String> problems = new ArrayList<>();
    boolean failed = false;
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      String offer = theirs.get(i + 1);
      TransportProbe probe = probes.get(name);
      failed |=
          (probe == null || offer.startsWith(PROBLEM))
              && !(offer.equals(ABSENT) && own.get(i + 1).equals(ABSENT));
      if (probe == null) {
        problems.add(name + ": " + own.get(i + 1).substring(1));
      } else if (offer.startsWith(PROBLEM)) {
        problems.add(name + ", at the owner: " + offer.substring(1));
      } else if (!probe.reaches(theirs.get(0), offer)) {
        failed |= TransportType.named(name).crossesHosts();
        problems.add(name + ": they share no host or no " + Setting.SHM_DIR.key());
      } else {
        try {
          Measurement found = probe.measure(offer);
          return new PairResult(
              env.executorId(),
              host(),
              owner,
              name,
              String.format(
                  Locale.ROOT,
                  "%.2f GB/s %.1f us",
                  found.readBytesPerSecond() / 1e9,
                  found.latencyMicros()),
              false);
        } catch (IOException e) {
          failed = true;
          failedOffers.add(offer);
          problems.add(name + ": " + e.getMessage());
        }
      }
    }
    return new PairResult(
        env.executorId(),
        host(),
        owner,
        PairResult.TCP,
        String.join("; ", problems),
        failed || settings.mode() == Mode.REQUIRED);
  }

  @Override
  public void close() {
    probes.values().forEach(TransportProbe::close);
  }
}
