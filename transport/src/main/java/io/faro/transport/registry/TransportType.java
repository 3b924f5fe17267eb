package io.faro.transport.registry;

import io.faro.transport.Budget;
import io.faro.transport.Receiver;
import io.faro.transport.SealedTransport;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.shm.ShmTransport;
import io.faro.transport.verbs.KernelDevices;
import io.faro.transport.verbs.VerbsTransport;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Every transport that Faro has. To add one, implement {@link Transport}, let its test inherit
 * {@code TransportContract}, and add a constant here.
 */
public enum TransportType {
  SHM(ShmTransport.NAME, false) {
    @Override
    Transport openPlain(TransportOptions options, Secret secret, Budget budget, Receiver receiver)
        throws IOException {
      return ShmTransport.open(options.shmFolder(), secret, budget, receiver);
    }
  },
  VERBS(VerbsTransport.NAME, true) {
    @Override
    Transport openPlain(TransportOptions options, Secret secret, Budget budget, Receiver receiver)
        throws IOException {
      return VerbsTransport.open(options.verbs(), secret, budget, receiver);
    }

    @Override
    public Optional<String> whyAbsent() {
      return KernelDevices.REAL.whyNone();
    }
  };

  private final String settingName;
  private final boolean crossesHosts;

  TransportType(String settingName, boolean crossesHosts) {
    this.settingName = settingName;
    this.crossesHosts = crossesHosts;
  }

  abstract Transport openPlain(
      TransportOptions options, Secret secret, Budget budget, Receiver receiver) throws IOException;

  public Transport open(TransportOptions options, Secret secret, Budget budget, Receiver receiver)
      throws IOException {
    Transport.Opener plain = own -> openPlain(options, secret, budget, own);
    return options.sealing() == Sealing.ALWAYS
            || (options.sealing() == Sealing.AUTO && crossesHosts)
        ? new SealedTransport(plain, secret, receiver)
        : plain.open(receiver);
  }

  /** What this host lacks for it. That is no fault, unlike a failure to open. */
  public Optional<String> whyAbsent() {
    return Optional.empty();
  }

  /** The same as {@link Transport#name}. */
  public String settingName() {
    return settingName;
  }

  public boolean crossesHosts() {
    return crossesHosts;
  }

  public static List<String> names() {
    return Stream.of(values()).map(TransportType::settingName).toList();
  }

  public static TransportType named(String name) {
    return Stream.of(values())
        .filter(type -> type.settingName.equals(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "There is no transport '" + name + "'; choose from " + names()));
  }
}
