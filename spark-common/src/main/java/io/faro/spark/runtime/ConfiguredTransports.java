package io.faro.spark.runtime;

import io.faro.spark.conf.Mode;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import io.faro.transport.Budget;
import io.faro.transport.Receiver;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.registry.TransportOptions;
import io.faro.transport.registry.TransportType;
import io.faro.transport.shm.ShmTransport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens the transports that the settings name and this host can run. */
public final class ConfiguredTransports {
  private static final Logger LOG = LoggerFactory.getLogger(ConfiguredTransports.class);

  /** Nothing is broken, so this is worth no warning. */
  private static final class Absent extends IOException {
    private static final long serialVersionUID = 1;

    Absent(String why) {
      super(why);
    }
  }

  private ConfiguredTransports() {}

  public static List<Transport> open(
      Settings settings, String sparkHost, Secret secret, Budget budget, ConnectionRouter router) {
    List<String> names = settings.get(Setting.TRANSPORTS);
    List<Transport> opened = new ArrayList<>();
    List<String> problems = new ArrayList<>();
    // A port may come up later. But an executor that may use nothing else should fail now.
    TransportOptions options =
        settings.transportOptions(sparkHost, settings.mode() != Mode.REQUIRED || names.size() > 1);
    boolean failed = false;
    for (String name : names) {
      try {
        opened.add(
            router.attach(receiver -> open(name, settings, options, secret, budget, receiver)));
      } catch (Absent e) {
        problems.add(name + ": " + e.getMessage());
      } catch (IOException | LinkageError e) {
        problems.add(
            name
                + ": "
                + e
                + (name.equals(ShmTransport.NAME) ? "; check " + Setting.SHM_DIR.key() : ""));
        failed = true;
      }
    }
    List<String> addresses = opened.stream().map(t -> t.name() + " " + t.address()).toList();
    if (!opened.isEmpty() && failed) {
      LOG.warn("Faro listens on {}, and cannot use {}", addresses, problems);
    } else if (!opened.isEmpty()) {
      LOG.info("Faro listens on {}; unavailable: {}", addresses, problems);
    } else if (settings.mode() == Mode.REQUIRED) {
      throw new IllegalStateException(
          "%s=required, but no transport works here %s. Fix one, or set the mode to auto"
              .formatted(Setting.MODE.key(), problems));
    } else if (failed) {
      LOG.warn("Faro has no transport here, so READ and WRITE give way to TCP: {}", problems);
    } else {
      LOG.info("Faro fetches remote blocks by TCP: {}", problems);
    }
    return opened;
  }

  /** One transport, by its name in the settings. */
  public static Transport open(
      String name,
      Settings settings,
      TransportOptions options,
      Secret secret,
      Budget budget,
      Receiver receiver)
      throws IOException {
    TransportType type = TransportType.named(name);
    Optional<String> absent = type.whyAbsent();
    if (absent.isPresent()) {
      throw new Absent(absent.get());
    } else if (type == TransportType.VERBS) {
      quietenDisni();
    }
    return type.open(options, secret, budget, receiver);
  }

  /** It logs every control call at INFO. */
  private static void quietenDisni() {
    try {
      Configurator.setLevel("com.ibm.disni", Level.WARN);
    } catch (LinkageError | ClassCastException e) {
      LOG.debug("The logger is not Log4j, so DiSNI keeps its level", e);
    }
  }
}
