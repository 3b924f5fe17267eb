package io.faro.moe.exchange.group;

import io.faro.transport.Budget;
import io.faro.transport.Hosts;
import io.faro.transport.PeerAddress;
import io.faro.transport.Receiver;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.registry.TransportType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** A rank's transports: its process's shared ones if all ranks have such, and otherwise its own. */
final class GroupTransports implements AutoCloseable {
  private static final int MAX_REGIONS = 2048;
  private static final int MAX_CONNECTIONS = 512;

  private final ExchangeOptions options;
  private final List<RankInfo> ranks;
  private final String token;
  private final List<Transport> opened = new ArrayList<>();

  /** All ranks make theirs together. */
  GroupTransports(ExchangeOptions options, List<RankInfo> ranks, TokenExchange tokens)
      throws IOException {
    this.options = options;
    this.ranks = ranks;
    token =
        ranks.size() == 1 || areShared()
            ? ""
            : tokens.token(
                options.allGather(),
                options.rank(),
                ranks.stream().map(RankInfo::publicKey).toList());
  }

  private boolean areShared() {
    return ranks.stream()
        .allMatch(rank -> rank.sharedPinnedBytes() != RankInfo.NO_SHARED_TRANSPORTS);
  }

  /** Returns this rank's address. */
  PeerAddress open(Optional<TransportSource.Shared> shared, Receiver receiver) throws IOException {
    boolean acrossHosts = ranks.stream().anyMatch(rank -> !Hosts.isThisHost(rank.host()));
    if (acrossHosts) {
      requireRdma();
    }
    if (areShared()) {
      opened.addAll(shared.orElseThrow().open(receiver));
    } else if (ranks.size() > 1) {
      // Where all see one folder for shared memory, the first transport that is asked for is
      // enough.
      boolean apart = acrossHosts || ranks.stream().map(RankInfo::shmFolder).distinct().count() > 1;
      List<String> names = options.transports();
      openOwn(
          names.stream()
              .filter(
                  name ->
                      name.equals(names.get(0))
                          || (apart && TransportType.named(name).whyAbsent().isEmpty()))
              .toList(),
          receiver);
    }
    return PeerAddress.of(opened);
  }

  private void requireRdma() throws IOException {
    List<TransportType> crossing =
        options.transports().stream()
            .map(TransportType::named)
            .filter(TransportType::crossesHosts)
            .toList();
    if (crossing.stream().allMatch(type -> type.whyAbsent().isPresent())) {
      throw new IOException(
          "Ranks on different hosts need RDMA, but "
              + (crossing.isEmpty()
                  ? "the transports leave out verbs"
                  : crossing.get(0).whyAbsent().orElseThrow())
              + ". Provide it, or run all ranks on one host");
    }
  }

  private void openOwn(List<String> names, Receiver receiver) throws IOException {
    Secret secret = options.transportSource().secretFrom(token);
    Budget budget =
        new Budget(
            Long.MAX_VALUE, MAX_REGIONS, MAX_CONNECTIONS); // The channels' sizes bound the bytes.
    for (String name : names) {
      opened.add(
          TransportType.named(name).open(options.transportOptions(), secret, budget, receiver));
    }
  }

  /** What a rank can register for each peer. All ranks arrive at the same figure. */
  long pinnedBytesForAPeer() {
    if (!areShared()) {
      return Long.MAX_VALUE;
    }
    Map<String, Long> ranksByProcess =
        ranks.stream().collect(Collectors.groupingBy(RankInfo::process, Collectors.counting()));
    return ranks.stream()
            .mapToLong(
                rank -> rank.sharedPinnedBytes() / ranksByProcess.getOrDefault(rank.process(), 1L))
            .min()
            .orElseThrow()
        / (ranks.size() - 1);
  }

  /** The first that reaches a peer. Both ends of a pair choose the same. */
  Transport choose(int peer, PeerAddress address) throws IOException {
    List<Transport> reaching = address.reachableBy(opened);
    if (reaching.isEmpty()) {
      throw new IOException(
          "No transport links ranks %s and %s. Let them share %s, or give both an RDMA device and allow verbs among the transports"
              .formatted(options.rank(), peer, options.transportOptions().shmFolder()));
    }
    return reaching.get(0);
  }

  @Override
  public void close() {
    opened.forEach(Transport::close);
  }
}
