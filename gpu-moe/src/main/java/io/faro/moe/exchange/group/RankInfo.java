package io.faro.moe.exchange.group;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Shape;
import io.faro.transport.Hosts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;

/**
 * What a rank tells the others first.
 *
 * @param terms what must be equal on all ranks
 * @param shmFolder equal where ranks see the same folder for shared memory, which pods on one host
 *     may not
 * @param publicKey of its {@link TokenExchange}
 * @param sharedPinnedBytes what its process's shared transports can register, or {@link
 *     #NO_SHARED_TRANSPORTS}
 */
record RankInfo(
    String terms,
    String host,
    String shmFolder,
    String process,
    String device,
    String publicKey,
    ResidentPolicy residency,
    long sharedPinnedBytes) {
  static final long NO_SHARED_TRANSPORTS = -1;

  private static final String THIS_PROCESS = UUID.randomUUID().toString();

  static RankInfo own(
      Shape shape,
      Backend backend,
      ExchangeOptions options,
      Optional<TransportSource.Shared> shared,
      String publicKey) {
    return new RankInfo(
        shape
            + " on "
            + backend.name()
            + (options.transportOnly() ? " by transport only" : "")
            + ", sealing "
            + options.transportOptions().sealing().name().toLowerCase(Locale.ROOT),
        Hosts.thisHost(),
        identityOf(options.transportOptions().shmFolder()),
        THIS_PROCESS,
        backend.identity(),
        publicKey,
        residency(shape, backend, options.residency()),
        shared.map(TransportSource.Shared::maxPinnedBytes).orElse(NO_SHARED_TRANSPORTS));
  }

  private static String identityOf(Path folder) {
    try {
      return String.valueOf(Files.readAttributes(folder, BasicFileAttributes.class).fileKey());
    } catch (IOException absent) {
      return "";
    }
  }

  private static ResidentPolicy residency(Shape shape, Backend backend, ResidentPolicy wanted) {
    if (wanted == ResidentPolicy.ALWAYS && !backend.canKeepKernelsResident()) {
      throw new IllegalArgumentException(
          "Low latency is on, but it needs a GPU with cooperative launches, and this rank has "
              + backend.description()
              + ". Set it to auto or off");
    }
    return wanted == ResidentPolicy.NEVER
            || shape.smallTokens() == 0
            || !backend.canKeepKernelsResident()
            || (wanted == ResidentPolicy.IF_ALONE && backend.hasUsersElsewhere())
        ? ResidentPolicy.NEVER
        : wanted;
  }

  boolean allowsResidentKernel(List<RankInfo> all) {
    return residency == ResidentPolicy.ALWAYS
        || (residency == ResidentPolicy.IF_ALONE
            && all.stream()
                    .filter(rank -> rank.host.equals(host) && rank.device.equals(device))
                    .count()
                == 1);
  }

  List<String> toFields() {
    return List.of(
        terms,
        host,
        shmFolder,
        process,
        device,
        publicKey,
        residency.name(),
        Long.toString(sharedPinnedBytes));
  }

  static RankInfo of(List<String> fields) {
    return new RankInfo(
        fields.get(0),
        fields.get(1),
        fields.get(2),
        fields.get(3),
        fields.get(4),
        fields.get(5),
        ResidentPolicy.valueOf(fields.get(6)),
        Long.parseLong(fields.get(7)));
  }
}
