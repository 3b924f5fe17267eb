package io.faro.spark.conf;

import static java.util.Objects.requireNonNull;

import io.faro.spark.compat.SparkConfig;
import io.faro.spark.compat.SparkLinkage;
import io.faro.transport.registry.Sealing;
import io.faro.transport.registry.TransportOptions;
import io.faro.transport.registry.TransportType;
import io.faro.transport.shm.ShmTransport;
import io.faro.transport.verbs.VerbsOptions;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.slf4j.LoggerFactory;

/** An application's settings, all checked when it starts. */
public final class Settings {
  /** Why {@link #ifReadable} is empty. */
  public static final String UNREADABLE =
      "this build of Spark differs from those that Faro knows, as the driver's log explains";

  private static final long AUTO_TIMEOUT_MS = 10_000;

  private final Map<Setting<?>, Object> values = new HashMap<>();
  private final SparkConf conf;
  private final SparkSettings spark;
  private final long overheadBytes;
  private final boolean pinnedBytesAreDerived;

  private Settings(SettingsReader conf) {
    this.conf = conf.conf();
    spark = SparkSettings.of(conf);
    overheadBytes = SparkSettings.memoryOverheadBytes(conf.spark());
    for (Setting<?> setting : Setting.all()) {
      setting.read(conf).ifPresent(value -> values.put(setting, value));
    }
    pinnedBytesAreDerived = !values.containsKey(Setting.MAX_PINNED);
    values.putIfAbsent(Setting.MAX_PINNED, Math.max(16L << 20, overheadBytes / 4));
    values.putIfAbsent(
        Setting.TIMEOUT,
        mode() == Mode.REQUIRED
            ? 1000 * conf.spark().number("spark.network.timeout").longValue()
            : AUTO_TIMEOUT_MS);
  }

  /** Refuses a wrong value, and in {@code required} mode whatever would need TCP. */
  public static Settings of(SparkConf conf) {
    Settings settings = new Settings(new SettingsReader(conf));
    refuseIfRequired(
        settings.mode(),
        settings
            .spark
            .obstacle()
            .or(settings.spark::whyOwnersLeave)
            .or(
                () ->
                    Optional.of(
                            Setting.REPLICAS.key()
                                + " reads the copies of a lost executor's outputs by TCP")
                        .filter(why -> settings.hasReplicas())));
    Optional<String> encryption = settings.spark.wireEncryption();
    if (settings.get(Setting.SEAL) == Sealing.OFF && encryption.isPresent()) {
      throw new IllegalArgumentException(
          "%s=off would send blocks in clear, but %s asks for an encrypted network. Set it to auto"
              .formatted(Setting.SEAL.key(), encryption.get()));
    }
    return settings;
  }

  /** The same, or empty if Faro cannot read this build of Spark's settings and must step aside. */
  public static Optional<Settings> ifReadable(SparkConf conf) {
    try {
      return Optional.of(of(conf));
    } catch (SparkConfig.MismatchException | LinkageError e) {
      Mode mode = Setting.MODE.read(new SettingsReader(conf)).orElseThrow();
      refuseIfRequired(mode, Optional.of(SparkLinkage.describe(e)));
      if (mode != Mode.OFF) {
        LoggerFactory.getLogger(Settings.class)
            .warn("Faro leaves all shuffles to Spark: {}", SparkLinkage.describe(e));
      }
      return Optional.empty();
    }
  }

  /**
   * Why the shuffle manager leaves all shuffles to Spark, if it does. {@code required} mode refuses
   * that.
   */
  public Optional<String> whyFaroStepsAside() {
    if (mode() == Mode.OFF) {
      return Optional.of(Setting.MODE.key() + " is off");
    }
    Optional<String> obstacle = spark.obstacle().or(SparkLinkage::mismatch);
    refuseIfRequired(mode(), obstacle);
    return obstacle;
  }

  public static void refuseIfRequired(Mode mode, Optional<String> whyTcpIsNeeded) {
    if (mode == Mode.REQUIRED && whyTcpIsNeeded.isPresent()) {
      throw new IllegalArgumentException(
          "%s=required forbids TCP, but %s. Change that, or set the mode to auto"
              .formatted(Setting.MODE.key(), whyTcpIsNeeded.get()));
    }
  }

  /** The settings of an executor whose resource profile overrides some of the application's. */
  public Settings withMemory(Map<String, String> overrides) {
    if (overrides.isEmpty()) {
      return this;
    }
    SparkConf own = conf.clone();
    overrides.forEach(own::set);
    return new Settings(new SettingsReader(own));
  }

  @SuppressWarnings("unchecked") // Each value came from its own setting's parser.
  public <T> T get(Setting<T> setting) {
    return (T) requireNonNull(values.get(setting));
  }

  public Mode mode() {
    return get(Setting.MODE);
  }

  /** Whether this host has an RDMA device that Faro may use, even if that has failed. */
  public boolean expectsRdma() {
    return get(Setting.TRANSPORTS).stream()
        .map(TransportType::named)
        .anyMatch(type -> type.crossesHosts() && type.whyAbsent().isEmpty());
  }

  public boolean hasReplicas() {
    return get(Setting.REPLICAS) > 0;
  }

  public long timeoutMs() {
    return get(Setting.TIMEOUT);
  }

  public long pinnedBytes() {
    return get(Setting.MAX_PINNED);
  }

  /** Whether the user has left {@link #pinnedBytes} to Faro. */
  public boolean pinnedBytesAreDerived() {
    return pinnedBytesAreDerived;
  }

  /** {@code sparkHost} is the address by which Spark knows this process. */
  public TransportOptions transportOptions(String sparkHost) {
    return transportOptions(sparkHost, false);
  }

  /** With {@code awaitsPorts}, RDMA opens although no port is usable yet. */
  public TransportOptions transportOptions(String sparkHost, boolean awaitsPorts) {
    return new TransportOptions(
        get(Setting.SHM_DIR),
        new VerbsOptions(
            get(Setting.INTERFACE),
            sparkHost,
            get(Setting.PORT),
            get(Setting.TRAFFIC_CLASS),
            get(Setting.COMPLETION_THREADS),
            get(Setting.ACK_TIMEOUT),
            awaitsPorts),
        get(Setting.SEAL));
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
