package io.faro.moe.exchange;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Shape;
import io.faro.transport.Secret;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;

/**
 * What a rank tells the others first.
 *
 * @param terms what must be equal on all ranks
 * @param secret rank 0's is the one that all use
 */
record Card(
    String terms, String host, String process, String device, String secret, Residency residency) {
  private static final String THIS_PROCESS = UUID.randomUUID().toString();

  static Card own(Shape shape, Backend backend, Wiring wiring) throws IOException {
    String host = Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip();
    return new Card(
        shape + " on " + backend.name() + (wiring.transportOnly() ? " by transport only" : ""),
        host,
        THIS_PROCESS,
        backend.identity(),
        Secret.randomText(),
        residency(shape, backend, wiring.residency()));
  }

  private static Residency residency(Shape shape, Backend backend, Residency wanted) {
    if (wanted == Residency.ALWAYS && !backend.canKeepKernelsResident()) {
      throw new IllegalArgumentException(
          "Low latency is on, but it needs a GPU with cooperative launches, and this rank has "
              + backend.description()
              + ". Set it to auto or off");
    }
    return wanted == Residency.NEVER
            || shape.smallTokens() == 0
            || !backend.canKeepKernelsResident()
            || (wanted == Residency.IF_ALONE && backend.hasUsersElsewhere())
        ? Residency.NEVER
        : wanted;
  }

  boolean allowsResidentKernel(List<Card> all) {
    return residency == Residency.ALWAYS
        || (residency == Residency.IF_ALONE
            && all.stream()
                    .filter(card -> card.host.equals(host) && card.device.equals(device))
                    .count()
                == 1);
  }

  List<String> toFields() {
    return List.of(terms, host, process, device, secret, residency.name());
  }

  static Card of(List<String> fields) {
    return new Card(
        fields.get(0),
        fields.get(1),
        fields.get(2),
        fields.get(3),
        fields.get(4),
        Residency.valueOf(fields.get(5)));
  }
}
