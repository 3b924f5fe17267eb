package io.faro.shuffle.conf;

import static java.util.Objects.requireNonNull;

import io.faro.transport.shm.ShmTransport;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.JavaUtils;

/** An application's settings, all checked when it starts. */
public final class Settings {
  private static final long AUTO_TIMEOUT_MS = 10_000;

  private final Map<Setting<?>, Object> values = new HashMap<>();
  private final SparkConf conf;
  private final SparkSettings spark;
  private final long overheadBytes;

  private Settings(ConfText conf) {
    this.conf = conf.conf();
    spark = SparkSettings.of(conf);
    overheadBytes = SparkSettings.memoryOverheadBytes(conf);
    for (Setting<?> setting : Setting.all()) {
      setting.read(conf).ifPresent(value -> values.put(setting, value));
    }
    values.putIfAbsent(Setting.MAX_PINNED, Math.max(16L << 20, overheadBytes / 4));
    values.putIfAbsent(
        Setting.TIMEOUT,
        mode() == Mode.REQUIRED
            ? 1000
                * conf.parse(
                    "spark.network.timeout",
                    "120s",
                    "a time such as 30s",
                    JavaUtils::timeStringAsSec)
            : AUTO_TIMEOUT_MS);
  }

  /** Refuses a wrong value, and in {@code required} mode whatever would need TCP. */
  public static Settings of(SparkConf conf) {
    Settings settings = new Settings(new ConfText(conf));
    settings.refuseIfRequired(
        settings
            .spark
            .obstacle()
            .or(settings.spark::whyHostsNeedTcp)
            .or(settings.spark::whyOwnersLeave));
    return settings;
  }

  public void refuseIfRequired(Optional<String> whyTcpIsNeeded) {
    if (mode() == Mode.REQUIRED && whyTcpIsNeeded.isPresent()) {
      throw new IllegalArgumentException(
          Setting.MODE.key()
              + "=required forbids TCP, but "
              + whyTcpIsNeeded.get()
              + ". Change that, or set the mode to auto");
    }
  }

  /** The settings of an executor whose resource profile overrides some of the application's. */
  public Settings withMemory(Map<String, String> overrides) {
    if (overrides.isEmpty()) {
      return this;
    }
    SparkConf own = conf.clone();
    overrides.forEach(own::set);
    return new Settings(new ConfText(own));
  }

  @SuppressWarnings("unchecked") // Each value came from its own setting's parser.
  public <T> T get(Setting<T> setting) {
    return (T) requireNonNull(values.get(setting));
  }

  public Mode mode() {
    return get(Setting.MODE);
  }

  public long timeoutMs() {
    return get(Setting.TIMEOUT);
  }

  public long pinnedBytes() {
    return get(Setting.MAX_PINNED);
  }

  /** The most of files and of peers' memory that stays mapped, and so may be resident. */
  public long mappedBytes() {
    return overheadBytes / 8;
  }

  public boolean mapsPeers() {
    return get(Setting.MAP_PEERS) && get(Setting.TRANSPORTS).contains(ShmTransport.NAME);
  }

  public SparkSettings spark() {
    return spark;
  }
}
