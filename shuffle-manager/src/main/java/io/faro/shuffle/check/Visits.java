package io.faro.shuffle.check;

import io.faro.doctor.Measurement;
import io.faro.doctor.Station;
import io.faro.shuffle.conf.Setting;
import io.faro.shuffle.conf.Settings;
import io.faro.shuffle.peers.DirectoryClient;
import io.faro.shuffle.peers.PeerInfo;
import io.faro.shuffle.peers.Transports;
import io.faro.transport.Budget;
import io.faro.transport.Secret;
import io.faro.transport.shm.ShmTransport;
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
final class Visits implements AutoCloseable {
  /** Each round costs a barrier, and so a second. */
  static final int MAX_ROUNDS = 15;

  private static final String SEPARATOR = "\0";
  private static final String PROBLEM = "!";

  private final SparkEnv env = SparkEnv.get();
  private final Settings settings = Settings.of(env.conf());
  private final List<String> names = settings.get(Setting.TRANSPORTS);
  private final Map<String, Station> stations = new LinkedHashMap<>();

  static List<Visit> run(String token) {
    try (Visits visits = new Visits()) {
      return visits.take(BarrierTaskContext.get(), token);
    }
  }

  private List<Visit> take(BarrierTaskContext task, String token) {
    List<String> ids = List.of(task.allGather(env.executorId()));
    boolean leads = ids.indexOf(env.executorId()) == task.partitionId();
    // By executor: its host, and then a card or a problem for each transport.
    Map<String, List<String>> offers = new TreeMap<>(Matrix.BY_NUMBER);
    String[] texts = task.allGather(leads ? offer(token) : "");
    for (int i = 0; i < texts.length; i++) {
      offers.putIfAbsent(ids.get(i), List.of(texts[i].split(SEPARATOR, -1)));
    }
    List<Map.Entry<String, List<String>>> all = List.copyOf(offers.entrySet());
    int place = List.copyOf(offers.keySet()).indexOf(env.executorId());
    List<Visit> visits = new ArrayList<>();
    // A lone executor visits itself.
    for (int round = 1; round <= Math.max(1, Math.min(MAX_ROUNDS, all.size() - 1)); round++) {
      Map.Entry<String, List<String>> owner = all.get((place + round) % all.size());
      if (leads) {
        visits.add(visit(all.get(place).getValue(), owner.getKey(), owner.getValue()));
      }
      task.barrier();
    }
    return visits;
  }

  private String offer(String token) {
    Secret secret = DirectoryClient.secret(token, env.securityManager());
    List<String> fields = new ArrayList<>(List.of(PeerInfo.thisHost()));
    for (String name : names) {
      try {
        Station station =
            new Station(
                receiver ->
                    Transports.open(
                        name, settings, host(), secret, new Budget(4 << 20, 64, 8), receiver));
        stations.put(name, station);
        fields.add(station.card());
      } catch (IOException | LinkageError e) {
        fields.add(PROBLEM + String.valueOf(e.getMessage()).replace(SEPARATOR, " "));
      }
    }
    return String.join(SEPARATOR, fields);
  }

  private String host() {
    return env.blockManager().blockManagerId().host();
  }

  private Visit visit(List<String> own, String owner, List<String> theirs) {
    List<String> problems = new ArrayList<>();
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      String card = theirs.get(i + 1);
      Station station = stations.get(name);
      if (station == null) {
        problems.add(name + ": " + own.get(i + 1).substring(1));
      } else if (card.startsWith(PROBLEM)) {
        problems.add(name + ", at the owner: " + card.substring(1));
      } else if (name.equals(ShmTransport.NAME)
          && !(own.get(0).equals(theirs.get(0))
              && ShmTransport.isVisible(Station.addressOn(card)))) {
        problems.add(name + ": they share no host or no " + Setting.SHM_DIR.key());
      } else {
        try {
          Measurement found = station.visit(card);
          return new Visit(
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
    return new Visit(env.executorId(), host(), owner, Visit.TCP, String.join("; ", problems));
  }

  @Override
  public void close() {
    stations.values().forEach(Station::close);
  }
}
