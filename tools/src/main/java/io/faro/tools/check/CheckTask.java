package io.faro.tools.check;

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
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;

/**
 * One barrier task of the check. The first task of each executor opens the transports as a shuffle
 * would. In each round it reads from the executor that many places further on.
 */
final class CheckTask implements AutoCloseable {
  /** Each round costs a barrier, and so a second. */
  static final int MAX_ROUNDS = 15;

  private static final String SEPARATOR = "\0";
  private static final String PROBLEM = "!";

  private final SparkEnv env = SparkEnv.get();
  private final Settings settings = Settings.of(env.conf());
  private final List<String> names = settings.get(Setting.TRANSPORTS);
  private final Map<String, TransportProbe> probes = new LinkedHashMap<>();

  static List<PairResult> run(String token) {
    try (CheckTask check = new CheckTask()) {
      return check.take(BarrierTaskContext.get(), token);
    }
  }

  private List<PairResult> take(BarrierTaskContext task, String token) {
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
    List<PairResult> results = new ArrayList<>();
    // A lone executor measures itself.
    for (int round = 1; round <= Math.max(1, Math.min(MAX_ROUNDS, all.size() - 1)); round++) {
      Map.Entry<String, List<String>> owner = all.get((place + round) % all.size());
      if (leads) {
        results.add(measure(all.get(place).getValue(), owner.getKey(), owner.getValue()));
      }
      task.barrier();
    }
    return results;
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
                        name, settings, host(), secret, new Budget(4 << 20, 64, 8), receiver));
        probes.put(name, probe);
        fields.add(probe.offer());
      } catch (IOException | LinkageError e) {
        fields.add(PROBLEM + String.valueOf(e.getMessage()).replace(SEPARATOR, " "));
      }
    }
    return String.join(SEPARATOR, fields);
  }

  private String host() {
    return env.blockManager().blockManagerId().host();
  }

  private PairResult measure(List<String> own, String owner, List<String> theirs) {
    List<String> problems = new ArrayList<>();
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      String offer = theirs.get(i + 1);
      TransportProbe probe = probes.get(name);
      if (probe == null) {
        problems.add(name + ": " + own.get(i + 1).substring(1));
      } else if (offer.startsWith(PROBLEM)) {
        problems.add(name + ", at the owner: " + offer.substring(1));
      } else if (!probe.reaches(theirs.get(0), offer)) {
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
                  found.latencyMicros()));
        } catch (IOException e) {
          problems.add(name + ": " + e.getMessage());
        }
      }
    }
    return new PairResult(
        env.executorId(), host(), owner, PairResult.TCP, String.join("; ", problems));
  }

  @Override
  public void close() {
    probes.values().forEach(TransportProbe::close);
  }
}
