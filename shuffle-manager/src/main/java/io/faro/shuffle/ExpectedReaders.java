package io.faro.shuffle;

import io.faro.spark.conf.Settings;
import io.faro.spark.driver.PeerDirectory;
import io.faro.transport.Deadline;
import io.faro.transport.Transport;
import io.faro.transport.registry.TransportType;
import java.util.List;
import java.util.Optional;

/**
 * Guesses the transport by which peers will fetch this executor's outputs. A wrong guess only costs
 * a registration. One thread at a time uses it.
 */
final class ExpectedReaders {
  private static final long ASK_AGAIN_MS = 1000;

  private final PeerDirectory directory;
  private final Optional<Transport> betweenHosts;
  private final Optional<Transport> onThisHost;
  private boolean hasOtherHosts;
  private Deadline askAt = Deadline.afterMs(0);

  ExpectedReaders(Settings settings, List<Transport> transports, PeerDirectory directory) {
    this.directory = directory;
    betweenHosts =
        transports.stream()
            .filter(transport -> TransportType.named(transport.name()).crossesHosts())
            .findFirst();
    onThisHost = settings.mapsPeers() ? Optional.empty() : transports.stream().findFirst();
  }

  /** False if peers can only map the files, or use TCP. Any thread may ask. */
  boolean arePossible() {
    return betweenHosts.isPresent() || onThisHost.isPresent();
  }

  /** It may ask the driver. */
  Optional<Transport> transport() {
    if (betweenHosts.isPresent() && !hasOtherHosts && askAt.hasPassed()) {
      askAt = Deadline.afterMs(ASK_AGAIN_MS);
      hasOtherHosts = directory.knowsOtherHosts();
    }
    return hasOtherHosts ? betweenHosts : onThisHost;
  }
}
