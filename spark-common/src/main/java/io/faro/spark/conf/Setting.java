package io.faro.spark.conf;

import io.faro.spark.compat.SparkInternals;
import io.faro.transport.registry.Sealing;
import io.faro.transport.registry.TransportType;
import io.faro.transport.verbs.VerbsOptions;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.JavaUtils;

/**
 * One of Faro's settings. Each is declared once, here or by a {@link SettingsProvider}, and the
 * reference page is tested against the declarations.
 */
public final class Setting<T> {
  private static final String PREFIX = "spark.faro.";

  /** The default of a setting that {@link Settings} works out from Spark's. */
  static final String DERIVED = "auto";

  public static final Setting<Mode> MODE =
      new Setting<>(
          "mode",
          "auto",
          "auto, required or off",
          text -> Mode.valueOf(text.toUpperCase(Locale.ROOT)));
  public static final Setting<List<String>> TRANSPORTS =
      new Setting<>(
          "transports", "shm,verbs", "shm, verbs, or both with a comma", Setting::parseTransports);
  public static final Setting<Boolean> MAP_PEERS = flag("mapPeers", true);
  public static final Setting<Boolean> OWN_WRITER = flag("writer.enabled", true);
  public static final Setting<Integer> REPLICAS = number("replicas", "0", 0, 1);
  public static final Setting<Sealing> SEAL =
      new Setting<>("seal", "auto", "auto, always or off", Sealing::named);
  public static final Setting<Long> TIMEOUT = time("timeout", DERIVED, 1);
  public static final Setting<Long> COOL_OFF = time("coolOff", "30s", 0);
  public static final Setting<Long> IDLE_TIMEOUT = time("idleTimeout", "120s", 1);
  public static final Setting<Long> MAX_PINNED = size("pinned.max", DERIVED, 512 << 10);
  public static final Setting<Long> MAX_BUFFERS = size("buffers.max", "256m", 256 << 10);
  public static final Setting<Integer> MAX_REGIONS = number("regions.max", "8192", 64, 1 << 20);
  public static final Setting<Integer> MAX_CONNECTIONS =
      number("connections.max", "2048", 2, 1 << 20);
  public static final Setting<Integer> MAX_OPEN_OUTPUTS =
      number("openOutputs.max", "4096", 1, 1 << 20);
  public static final Setting<Long> MIN_REGISTERED_OUTPUT = size("read.minOutputSize", "64k", 0);
  public static final Setting<Path> SHM_DIR =
      new Setting<>("shm.dir", "/dev/shm", "an absolute path", Setting::parseFolder);
  public static final Setting<String> INTERFACE =
      new Setting<>(
          "verbs.interface",
          "",
          "a list of interfaces, RDMA devices and subnets",
          Setting::parseNetwork);
  public static final Setting<Integer> PORT = number("verbs.port", "0", 0, 65535);
  public static final Setting<Integer> TRAFFIC_CLASS = number("verbs.trafficClass", "-1", -1, 255);
  public static final Setting<Long> ACK_TIMEOUT =
      time("verbs.ackTimeout", VerbsOptions.DEFAULT_ACK_TIMEOUT_MS + "ms", 1);
  public static final Setting<Integer> COMPLETION_THREADS =
      number("verbs.completionThreads", "2", 1, 64);

  /** Those above, in their order. */
  private static final List<Setting<?>> OWN =
      Stream.of(Setting.class.getFields())
          .<Setting<?>>map(field -> (Setting<?>) SparkInternals.read(field, Setting.class))
          .toList();

  /** Loaded on first use, because a provider's settings need this class. */
  private static final class Provided {
    static final List<SettingsProvider> PROVIDERS =
        ServiceLoader.load(SettingsProvider.class, Setting.class.getClassLoader()).stream()
            .map(ServiceLoader.Provider::get)
            .sorted(Comparator.comparing(provider -> provider.getClass().getName()))
            .toList();
  }

  private final String key;
  private final String defaultText;
  private final String allowed;
  private final Function<String, T> parser;

  private Setting(String name, String defaultText, String allowed, Function<String, T> parser) {
    this.key = PREFIX + name;
    this.defaultText = defaultText;
    this.allowed = allowed;
    this.parser = parser;
  }

  public static Setting<Boolean> flag(String name, boolean byDefault) {
    return new Setting<>(
        name, Boolean.toString(byDefault), "true or false", SettingsReader::parseFlag);
  }

  public static Setting<String> autoOr(String name, String one, String other) {
    return choice(
        name, "auto, " + one + " or " + other, Map.of("auto", "auto", one, one, other, other));
  }

  /** One of some words, by default {@code auto}. {@code values} says what each word stands for. */
  public static Setting<String> choice(String name, String allowed, Map<String, String> values) {
    return new Setting<>(
        name,
        "auto",
        allowed,
        text -> {
          String value = values.getOrDefault(text.toLowerCase(Locale.ROOT), "");
          require(!value.isEmpty());
          return value;
        });
  }

  private static Setting<Integer> number(String name, String defaultText, int least, int most) {
    return new Setting<>(
        name,
        defaultText,
        least + " to " + most,
        text -> (int) within(Integer.parseInt(text), least, most));
  }

  public static Setting<Long> size(String name, String defaultText, int least) {
    return new Setting<>(
        name,
        defaultText,
        least == 0 ? "a size such as 64k" : "a size of " + (least >> 10) + "k or more",
        text -> within(JavaUtils.byteStringAsBytes(text), least, Long.MAX_VALUE));
  }

  public static Setting<Long> time(String name, String defaultText, int least) {
    // As in Spark's own time-outs, a bare number is in seconds.
    return new Setting<>(
        name,
        defaultText,
        least == 0 ? "a time such as 30s" : "a time above 0, such as 30s",
        text ->
            within(
                JavaUtils.timeStringAsMs(text.matches("\\d+") ? text + "s" : text),
                least,
                TimeUnit.DAYS.toMillis(365)));
  }

  private static List<String> parseTransports(String text) {
    List<String> names =
        Arrays.stream(text.toLowerCase(Locale.ROOT).split(",", -1))
            .map(String::trim)
            .filter(n -> !n.isEmpty())
            .distinct()
            .toList();
    require(!names.isEmpty() && TransportType.names().containsAll(names));
    return names;
  }

  private static Path parseFolder(String text) {
    require(Path.of(text).isAbsolute());
    return Path.of(text);
  }

  private static String parseNetwork(String text) {
    VerbsOptions.checkNetwork(text);
    return text;
  }

  private static long within(long value, long least, long most) {
    require(value >= least && value <= most);
    return value;
  }

  private static void require(boolean condition) {
    if (!condition) {
      throw new IllegalArgumentException();
    }
  }

  public static List<Setting<?>> all() {
    return Stream.concat(
            OWN.stream(), providers().stream().flatMap(provider -> provider.settings().stream()))
        .toList();
  }

  static List<SettingsProvider> providers() {
    return Provided.PROVIDERS;
  }

  /** A warning for each key under Faro's prefix that Faro does not know. */
  public static List<String> unknownKeys(SparkConf conf) {
    return Stream.of(conf.getAll()).flatMap(entry -> whyUnknown(entry._1()).stream()).toList();
  }

  /** Empty unless the key is under Faro's prefix and Faro does not know it. */
  public static Optional<String> whyUnknown(String key) {
    if (!key.regionMatches(true, 0, PREFIX, 0, PREFIX.length())) {
      return Optional.empty();
    }
    List<String> keys = all().stream().map(Setting::key).toList();
    if (keys.contains(key)) {
      return Optional.empty();
    }
    String nearest =
        Collections.min(
            keys,
            Comparator.comparing(
                known -> LevenshteinDistance.getDefaultInstance().apply(key, known)));
    return Optional.of("Faro has no setting " + key + ". Did you mean " + nearest + "?");
  }

  public String key() {
    return key;
  }

  /** Empty if the value is to be derived. */
  Optional<T> read(SettingsReader conf) {
    boolean derived = defaultText.equals(DERIVED) && !allowed.startsWith(DERIVED);
    return derived && conf.get(key, defaultText).equalsIgnoreCase(DERIVED)
        ? Optional.empty()
        : Optional.of(conf.parse(key, defaultText, allowed, parser));
  }

  /** The value among settings that can change, such as a session's. It must not be derived. */
  public T valueIn(Function<String, Optional<String>> settings) {
    return SettingsReader.parseText(
        key, settings.apply(key).orElse(defaultText).trim(), allowed, parser);
  }

  /** The start of this setting's row in the reference page, which goes on with its meaning. */
  public String referenceRow() {
    return "| `%s` | %s | %s |"
        .formatted(key, defaultText.isEmpty() ? "none" : "`" + defaultText + "`", allowed);
  }
}
