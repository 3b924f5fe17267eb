package io.faro.moe.exchange;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.Shape;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One rank's memory, and its connections and paths to the others. Making it is a collective call.
 */
final class Group implements AutoCloseable {
  final Shape shape;
  final Backend backend;
  final Wiring wiring;
  final Mesh mesh;
  final MemoryPlan plan;

  /** Whether a rank in another process works on the same device, through IPC. */
  boolean sharesDevice;

  final List<Link> links = new ArrayList<>();

  /** By rank, in rising order, for the staged peers. */
  final Map<Integer, Lanes> lanes = new TreeMap<>();

  /** Whether all ranks give small batches to their resident kernels. */
  final boolean lowLatency;

  /** In the order of {@link #lanes}, with {@link #lowLatency}. */
  final List<Express> express = new ArrayList<>();

  final Map<Integer, Mailbox> mailboxes = new TreeMap<>();

  private final Map<String, Transport> transports = new HashMap<>();
  private final Cleanup cleanup = new Cleanup();
  private final Cleanup attachments = new Cleanup();

  Group(Shape shape, Backend backend, Wiring wiring) throws IOException {
    this.shape = shape;
    this.backend = backend;
    this.wiring = wiring;
    mesh = new Mesh(wiring.rank(), shape.ranks(), wiring.patience());
    try {
      List<Card> cards =
          Steps.together(wiring, () -> Card.own(shape, backend, wiring).toFields()).stream()
              .map(Card::of)
              .toList();
      checkTerms(cards);
      lowLatency = cards.stream().allMatch(card -> card.allowsResidentKernel(cards));
      List<List<String>> reach =
          Steps.together(
              wiring,
              () ->
                  cards.stream()
                      .map(card -> Boolean.toString(canReach(cards.get(wiring.rank()), card)))
                      .toList());
      // Both ends of a pair must choose the same path.
      List<Boolean> staged =
          IntStream.range(0, shape.ranks())
              .mapToObj(
                  peer ->
                      peer != wiring.rank()
                          && !(Boolean.parseBoolean(reach.get(peer).get(wiring.rank()))
                              && Boolean.parseBoolean(reach.get(wiring.rank()).get(peer))))
              .toList();
      plan = new MemoryPlan(shape, Collections.frequency(staged, true));
      List<List<String>> offers = Steps.together(wiring, () -> offer(cards, staged));
      Steps.together(
          wiring,
          () -> {
            link(cards, staged, offers);
            return List.of();
          });
      greet();
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  private void checkTerms(List<Card> cards) {
    if (cards.size() != shape.ranks()) {
      throw new IllegalArgumentException(
          "The configuration has " + shape.ranks() + " ranks, but " + cards.size() + " have come");
    }
    for (int rank = 1; rank < cards.size(); rank++) {
      if (!cards.get(rank).terms().equals(cards.get(0).terms())) {
        throw new IllegalArgumentException(
            "All ranks need the same configuration, but rank 0 has "
                + cards.get(0).terms()
                + " and rank "
                + rank
                + " has "
                + cards.get(rank).terms());
      } else if (!cards.get(rank).host().equals(cards.get(0).host())
          && !wiring.oneHostBecause().isEmpty()) {
        throw new IllegalArgumentException(
            "Ranks 0 and "
                + rank
                + " are on different hosts, but "
                + wiring.oneHostBecause()
                + ". Run all ranks on one host");
      }
    }
  }

  private boolean canReach(Card own, Card peer) {
    return !wiring.transportOnly()
        && own.host().equals(peer.host())
        && backend.canReach(peer.device(), own.process().equals(peer.process()));
  }

  /**
   * Allocates and listens. The fields are the memory's names in and outside this process, then the
   * addresses for shm and verbs.
   */
  private List<String> offer(List<Card> cards, List<Boolean> staged) throws IOException {
    long free = backend.freeBytes();
    long memory = plan.bytes() > free ? 0 : backend.allocate(plan.bytes());
    if (memory == 0) {
      throw new IllegalArgumentException(
          "This configuration needs "
              + plan.bytes()
              + " bytes on each device, and "
              + backend.description()
              + " has "
              + free
              + " free. Lower capacity, maxReceivedRows or batchesInFlight");
    }
    String name = SharedMemory.publish(backend, memory);
    cleanup.add(() -> SharedMemory.release(name));
    Card own = cards.get(wiring.rank());
    boolean exported =
        IntStream.range(0, cards.size())
            .anyMatch(
                peer -> !staged.get(peer) && !cards.get(peer).process().equals(own.process()));
    if (shape.ranks() > 1) {
      transports.putAll(
          Endpoints.open(
              wiring,
              new Secret(cards.get(0).secret()),
              cards.stream().anyMatch(card -> !card.host().equals(own.host())),
              mesh,
              cleanup));
    }
    return Stream.concat(
            Stream.of(name, exported ? backend.export(memory) : ""),
            Endpoints.NAMES.stream()
                .map(transports::get)
                .map(transport -> transport == null ? "" : transport.address()))
        .toList();
  }

  private void link(List<Card> cards, List<Boolean> staged, List<List<String>> offers)
      throws IOException {
    Card own = cards.get(wiring.rank());
    for (int peer = 0; peer < shape.ranks(); peer++) {
      List<String> offer = offers.get(peer);
      String via = "";
      if (peer != wiring.rank()) {
        List<String> addresses = offer.subList(2, offer.size());
        Transport transport =
            Endpoints.choose(
                wiring, transports, peer, own.host().equals(cards.get(peer).host()), addresses);
        via = transport.name();
        if (peer < wiring.rank()) {
          mesh.connect(peer, transport, addresses.get(Endpoints.NAMES.indexOf(via)));
        }
        Mailbox mailbox =
            new Mailbox(mesh, wiring.patience(), transport, peer, Meetings.noteBytes(shape));
        cleanup.add(mailbox::close);
        mailboxes.put(peer, mailbox);
        if (staged.get(peer)) {
          Lanes added = new Lanes(backend, mesh, wiring.patience(), transport, peer, shape);
          cleanup.add(added::close);
          lanes.put(peer, added);
          if (lowLatency) {
            Express small = new Express(backend, mesh, wiring.patience(), transport, peer, shape);
            cleanup.add(small::close);
            express.add(small);
          }
        }
      }
      if (staged.get(peer)) {
        links.add(new Link(Link.Kind.STAGED, via, 0));
      } else if (cards.get(peer).process().equals(own.process())) {
        links.add(new Link(Link.Kind.DIRECT, via, SharedMemory.retain(offer.get(0))));
        attachments.add(() -> SharedMemory.release(offer.get(0)));
      } else {
        long memory = backend.attach(offer.get(1));
        attachments.add(() -> backend.detach(memory));
        links.add(new Link(Link.Kind.IPC, via, memory));
        sharesDevice |= cards.get(peer).device().equals(own.device());
      }
    }
  }

  /**
   * The side that has connected speaks first, since only that tells the other whose connection it
   * is.
   */
  private void greet() throws IOException {
    for (int peer = 0; peer < wiring.rank(); peer++) {
      mesh.post(peer, Mesh.SET_UP);
    }
    for (int peer = wiring.rank() + 1; peer < shape.ranks(); peer++) {
      mesh.receive(peer, Mesh.SET_UP, "set-up");
    }
    mailboxes.values().forEach(Mailbox::offer);
    lanes.values().forEach(Lanes::offerInbox);
    express.forEach(Express::offerInbox);
    for (Mailbox each : mailboxes.values()) {
      each.accept();
    }
    for (Lanes each : lanes.values()) {
      each.acceptInbox();
    }
    for (Express each : express) {
      each.acceptInbox();
    }
  }

  long memory() {
    return links.get(wiring.rank()).memory();
  }

  /** Of the staged peer with this place among them: our wire rows, and later their partial sums. */
  long ourTokens(int staged) {
    return memory() + plan.staging.get(staged).ourTokens();
  }

  /** Lets go of the peers' memory, which should happen before they free it. */
  void detach() {
    attachments.close();
  }

  @Override
  public void close() {
    mesh.disconnect();
    attachments.close();
    cleanup.close();
  }
}
