package io.faro.moe.exchange.group;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Shape;
import io.faro.moe.backend.WaitPolicy;
import io.faro.moe.exchange.channel.BulkChannel;
import io.faro.moe.exchange.channel.Cleanup;
import io.faro.moe.exchange.channel.SmallBatchChannel;
import io.faro.moe.exchange.collective.Collectives;
import io.faro.moe.exchange.collective.Mailbox;
import io.faro.moe.exchange.collective.RankConnections;
import io.faro.transport.Deadline;
import io.faro.transport.PeerAddress;
import io.faro.transport.Threads;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One rank's memory, and its connections and channels to the others. Making it is a collective
 * call.
 */
public final class Group implements AutoCloseable {
  private static final long DETACH_WAIT_MS = 2000;

  /**
   * The fields that a rank publishes: its memory's names inside and outside its process, then its
   * address.
   */
  private record Offer(String memoryName, String exportedMemory, PeerAddress address) {
    List<String> toFields() {
      return Stream.concat(Stream.of(memoryName, exportedMemory), address.toStrings().stream())
          .toList();
    }

    static Offer of(List<String> fields) {
      return new Offer(
          fields.get(0), fields.get(1), PeerAddress.fromStrings(fields.subList(2, fields.size())));
    }
  }

  public final Shape shape;
  public final Backend backend;
  public final ExchangeOptions options;
  public final RankConnections connections;
  public final MemoryPlan plan;
  public final Collectives collectives;

  /** Whether all ranks give small batches to their resident kernels. */
  public final boolean lowLatency;

  /** By rank. */
  public final List<PeerAccess> peers = new ArrayList<>();

  /** By rank, in rising order, for the staged peers. */
  public final Map<Integer, BulkChannel> bulkChannels = new TreeMap<>();

  /** In the order of {@link #bulkChannels}, with {@link #lowLatency}. */
  public final List<SmallBatchChannel> smallBatchChannels = new ArrayList<>();

  private final Map<Integer, Mailbox> mailboxes = new TreeMap<>();
  private final List<RankInfo> ranks;
  private final TokenExchange tokens = new TokenExchange();
  private final GroupTransports transports;
  private final Cleanup cleanup = new Cleanup();
  private final Cleanup attachments = new Cleanup();
  private Optional<TransportSource.Shared> shared = Optional.empty();
  private boolean sharesDevice;

  public Group(Shape shape, Backend backend, ExchangeOptions options) throws IOException {
    this.shape = shape;
    this.backend = backend;
    this.options = options;
    connections = new RankConnections(options.rank(), shape.ranks(), options.waitPolicy());
    try {
      ranks =
          SetUpSteps.together(options.allGather(), this::describeOwnRank).stream()
              .map(RankInfo::of)
              .toList();
      checkTerms();
      lowLatency = ranks.stream().allMatch(rank -> rank.allowsResidentKernel(ranks));
      PeerReach reach = new PeerReach(backend, options, ranks);
      List<Boolean> staged = IntStream.range(0, shape.ranks()).mapToObj(reach::isStaged).toList();
      plan = new MemoryPlan(shape, Collections.frequency(staged, true));
      transports = new GroupTransports(options, ranks, tokens);
      List<Offer> offers =
          SetUpSteps.together(options.allGather(), () -> allocateAndListen(staged).toFields())
              .stream()
              .map(Offer::of)
              .toList();
      joinAll(reach, offers);
      exchangeInboxes();
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
    collectives = new Collectives(mailboxes, options.rank(), options.waitPolicy());
  }

  private List<String> describeOwnRank() {
    shared = shape.ranks() > 1 ? options.transportSource().shared() : Optional.empty();
    return RankInfo.own(shape, backend, options, shared, tokens.publicKey()).toFields();
  }

  private void checkTerms() {
    if (ranks.size() != shape.ranks()) {
      throw new IllegalArgumentException(
          "The configuration has " + shape.ranks() + " ranks, but " + ranks.size() + " have come");
    }
    for (int rank = 1; rank < ranks.size(); rank++) {
      if (!ranks.get(rank).terms().equals(ranks.get(0).terms())) {
        throw new IllegalArgumentException(
            "All ranks need the same configuration, but rank 0 has %s and rank %s has %s"
                .formatted(ranks.get(0).terms(), rank, ranks.get(rank).terms()));
      }
    }
  }

  private RankInfo own() {
    return ranks.get(options.rank());
  }

  private boolean isInThisProcess(RankInfo peer) {
    return peer.process().equals(own().process());
  }

  private Offer allocateAndListen(List<Boolean> staged) throws IOException {
    long free = backend.freeBytes();
    long memory = plan.bytes() > free ? 0 : backend.allocate(plan.bytes());
    if (memory == 0) {
      throw new IllegalArgumentException(
          "This configuration needs %s bytes on each device, and %s has %s free. Lower capacity, maxReceivedRows or batchesInFlight%s"
              .formatted(plan.bytes(), backend.description(), free, sharingNote(ranksOnThisGpu())));
    }
    String name = SharedDeviceMemory.publish(backend, memory);
    cleanup.add(() -> SharedDeviceMemory.release(name));
    boolean exported =
        IntStream.range(0, ranks.size())
            .anyMatch(peer -> !staged.get(peer) && !isInThisProcess(ranks.get(peer)));
    cleanup.add(transports::close);
    PeerAddress address = transports.open(shared, connections);
    return new Offer(name, exported ? backend.export(memory) : "", address);
  }

  private void joinAll(PeerReach reach, List<Offer> offers) throws IOException {
    try {
      SetUpSteps.together(
          options.allGather(),
          () -> {
            for (int peer = 0; peer < shape.ranks(); peer++) {
              join(peer, reach.isStaged(peer), offers.get(peer));
            }
            return List.of();
          });
    } catch (IOException | RuntimeException e) {
      // Not all pairs are connected, so the ranks meet once more before any frees its memory.
      attachments.close();
      if (reach.crossesProcesses()) {
        SetUpSteps.meetAfter(e, options.allGather(), "");
      }
      throw e;
    }
  }

  private void join(int peer, boolean staged, Offer offer) throws IOException {
    String via = peer == options.rank() ? "" : connect(peer, staged, offer.address());
    if (staged) {
      peers.add(new PeerAccess(PeerAccess.Kind.STAGED, via, 0));
    } else if (isInThisProcess(ranks.get(peer))) {
      peers.add(
          new PeerAccess(
              PeerAccess.Kind.DIRECT, via, SharedDeviceMemory.retain(offer.memoryName())));
      attachments.add(() -> SharedDeviceMemory.release(offer.memoryName()));
    } else {
      long memory = backend.attach(offer.exportedMemory());
      attachments.add(() -> backend.detach(memory));
      connections.shareMemoryWith(peer);
      peers.add(new PeerAccess(PeerAccess.Kind.IPC, via, memory));
      sharesDevice |= ranks.get(peer).device().equals(own().device());
    }
  }

  /** Of each pair, the higher rank connects. Returns the transport's name. */
  private String connect(int peer, boolean staged, PeerAddress address) throws IOException {
    Transport transport = transports.choose(peer, address);
    WaitPolicy waits = options.waitPolicy();
    if (peer < options.rank()) {
      connections.connect(peer, transport, address.on(transport));
    }
    Mailbox mailbox =
        new Mailbox(connections, waits, transport, peer, Collectives.noteBytes(shape));
    cleanup.add(mailbox::close);
    mailboxes.put(peer, mailbox);
    if (staged) {
      // The other half is for small batches, and for whatever else shares the transports.
      BulkChannel bulk =
          new BulkChannel(
              backend,
              connections,
              waits,
              transport,
              peer,
              shape,
              transports.pinnedBytesForAPeer() / 2);
      cleanup.add(bulk::close);
      bulkChannels.put(peer, bulk);
      if (lowLatency) {
        SmallBatchChannel small =
            new SmallBatchChannel(backend, connections, waits, transport, peer, shape);
        cleanup.add(small::close);
        smallBatchChannels.add(small);
      }
    }
    return transport.name();
  }

  /**
   * The side that has connected speaks first, since only that tells the other whose connection it
   * is.
   */
  private void exchangeInboxes() throws IOException {
    for (int peer = 0; peer < options.rank(); peer++) {
      connections.post(peer, RankConnections.SET_UP);
    }
    for (int peer = options.rank() + 1; peer < shape.ranks(); peer++) {
      connections.receive(peer, RankConnections.SET_UP, "set-up");
    }
    mailboxes.values().forEach(Mailbox::offer);
    bulkChannels.values().forEach(BulkChannel::offerInbox);
    smallBatchChannels.forEach(SmallBatchChannel::offerInbox);
    for (Mailbox each : mailboxes.values()) {
      each.accept();
    }
    for (BulkChannel each : bulkChannels.values()) {
      each.acceptInbox();
    }
    for (SmallBatchChannel each : smallBatchChannels) {
      each.acceptInbox();
    }
  }

  /** The other ranks that work on this rank's GPU. */
  public List<Integer> ranksOnThisGpu() {
    return IntStream.range(0, ranks.size())
        .filter(
            peer ->
                peer != options.rank()
                    && backend.isGpu()
                    && ranks.get(peer).host().equals(own().host())
                    && ranks.get(peer).device().equals(own().device()))
        .boxed()
        .toList();
  }

  /** The end of a message about a lack of device memory. */
  public static String sharingNote(List<Integer> ranksOnThisGpu) {
    return ranksOnThisGpu.isEmpty() ? "" : ". The ranks " + ranksOnThisGpu + " are on the same GPU";
  }

  /** Whether a rank in another process works on the same device, through IPC. */
  public boolean sharesDevice() {
    return sharesDevice;
  }

  public long memory() {
    return peers.get(options.rank()).memory();
  }

  /** Of the staged peer with this place among them: our wire rows, and later their partial sums. */
  public long ourTokens(int staged) {
    return memory() + plan.staging.get(staged).ourTokens();
  }

  /** Lets go of the peers' memory, which should happen before they free it. */
  public void detach() {
    attachments.close();
  }

  /**
   * No kernel of this rank may be running. Freeing memory that another process still maps is
   * undefined, so if a peer is late, a thread of its own waits for that peer and frees it then.
   */
  @Override
  public void close() {
    connections.abort();
    attachments.close();
    connections.announceDetached();
    if (connections.awaitDetached(Deadline.afterMs(DETACH_WAIT_MS))) {
      free();
    } else {
      Threads.named("faro-moe-free")
          .newThread(
              () -> {
                if (connections.awaitDetached(Deadline.afterMs(Long.MAX_VALUE))) {
                  free();
                }
              })
          .start();
    }
  }

  private void free() {
    connections.disconnect();
    cleanup.close();
  }
}
