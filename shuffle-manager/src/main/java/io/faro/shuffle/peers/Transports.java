package io.faro.shuffle.peers;

import io.faro.shuffle.conf.Mode;
import io.faro.shuffle.conf.Setting;
import io.faro.shuffle.conf.Settings;
import io.faro.transport.Budget;
import io.faro.transport.Receiver;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.shm.ShmTransport;
import io.faro.transport.verbs.VerbsOptions;
import io.faro.transport.verbs.VerbsTransport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens the transports that the settings name and this host can run. */
public final class Transports {
  private static final Logger LOG = LoggerFactory.getLogger(Transports.class);

  /** Nothing is broken, so this is worth no warning. */
  private static final class Absent extends IOException {
    private static final long serialVersionUID = 1;

    Absent(String why) {
      super(why);
    }
  }

  private Transports() {}

  public static List<Transport> open(
      Settings settings,
      String sparkHost,
      Supplier<Secret> secrets,
      Budget budget,
      Switchboard switchboard) {
    Secret secret = secrets.get();
    List<String> names = settings.get(Setting.TRANSPORTS);
    List<Transport> opened = new ArrayList<>();
    List<String> problems = new ArrayList<>();
    boolean failed = false;
    for (String name : names) {
      try {
        opened.add(
            switchboard.attach(
                receiver -> open(name, settings, sparkHost, secret, budget, receiver)));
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
          Setting.MODE.key()
              + "=required, but no transport works here "
              + problems
              + ". Fix one, or set the mode to auto");
    } else {
      LOG.warn("Faro has no transport here, so READ and WRITE give way to TCP: {}", problems);
    }
    return opened;
  }

  /** One transport, by its name in the settings. */
  public static Transport open(
      String name,
      Settings settings,
      String sparkHost,
      Secret secret,
      Budget budget,
      Receiver receiver)
      throws IOException {
    if (name.equals(ShmTransport.NAME)) {
      return ShmTransport.open(settings.get(Setting.SHM_DIR), secret, budget, receiver);
    } else if (settings.spark().whyHostsNeedTcp().isPresent()) {
      throw new Absent(settings.spark().whyHostsNeedTcp().get());
    } else if (!VerbsTransport.hostHasDevice()) {
      throw new Absent("this host has no RDMA device");
    }
    try {
      Configurator.setLevel("com.ibm.disni", Level.WARN); // It logs every control call at INFO.
    } catch (LinkageError | ClassCastException e) {
      LOG.debug("The logger is not Log4j, so DiSNI keeps its level", e);
    }
    VerbsOptions options =
        new VerbsOptions(
            settings.get(Setting.INTERFACE),
            sparkHost,
            settings.get(Setting.PORT),
            settings.get(Setting.TRAFFIC_CLASS),
            settings.get(Setting.COMPLETION_THREADS));
    return VerbsTransport.open(options, secret, budget, receiver);
  }
}
