package io.faro.spark.runtime;

import io.faro.spark.conf.Setting;
import io.faro.transport.Access;
import io.faro.transport.Connection;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.ForwardingTransport;
import io.faro.transport.Receiver;
import io.faro.transport.Region;
import io.faro.transport.Transport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * One more user's view of one of the executor's transports. It has an address and a receiver of its
 * own, and its regions and connections count in the executor's budget. Close its regions before the
 * share itself, which leaves the transport open. Thread-safe.
 */
final class SharedTransportView extends ForwardingTransport {
  private static final Executor AFTER_A_PAUSE =
      CompletableFuture.delayedExecutor(10, TimeUnit.MILLISECONDS);

  private final String share = UUID.randomUUID().toString();
  private final Transport transport;
  private final ConnectionRouter router;
  private final OutputBudget budget;
  private final Queue<OutputBudget.Loan> loans = new ConcurrentLinkedQueue<>();

  SharedTransportView(
      Transport transport, ConnectionRouter router, OutputBudget budget, Receiver receiver) {
    this.transport = transport;
    this.router = router;
    this.budget = budget;
    router.addShare(share, receiver);
  }

  @Override
  protected Transport delegate() {
    return transport;
  }

  @Override
  public String address() {
    return share + " " + transport.address();
  }

  private static String transportsPart(String address) {
    return address.substring(address.indexOf(' ') + 1);
  }

  @Override
  public boolean reaches(String host, String address) {
    return transport.reaches(host, transportsPart(address));
  }

  @Override
  public Region allocate(int sizeBytes, Access access) throws IOException {
    loans.add(budget.lend(sizeBytes));
    return transport.allocate(sizeBytes, access);
  }

  @Override
  public Region register(Path file) throws IOException {
    loans.add(budget.lend((int) Math.min(Integer.MAX_VALUE, Files.size(file))));
    return transport.register(file);
  }

  @Override
  public CompletableFuture<Connection> connect(String address, Deadline deadline) {
    String theirs = address.substring(0, address.indexOf(' '));
    return connectWhenItFits(transportsPart(address), deadline)
        .thenCompose(
            connection ->
                router.claim(connection, share, theirs, deadline).thenApply(sent -> connection));
  }

  /** Each refusal makes one of the shuffle's idle connections give way. */
  private CompletableFuture<Connection> connectWhenItFits(String address, Deadline deadline) {
    return transport
        .connect(address, deadline)
        .exceptionallyComposeAsync(
            failure -> {
              if (!(failure instanceof ConnectionLimitException)) {
                return CompletableFuture.failedFuture(failure);
              }
              return deadline.hasPassed()
                  ? CompletableFuture.failedFuture(
                      new IOException(
                          "%s; raise %s or "
                                  .formatted(failure.getMessage(), Setting.MAX_CONNECTIONS.key())
                              + Setting.MAX_PINNED.key(),
                          failure))
                  : connectWhenItFits(address, deadline);
            },
            AFTER_A_PAUSE);
  }

  @Override
  public void close() {
    router.removeShare(share);
    for (OutputBudget.Loan loan = loans.poll(); loan != null; loan = loans.poll()) {
      budget.giveBack(loan);
    }
  }
}
