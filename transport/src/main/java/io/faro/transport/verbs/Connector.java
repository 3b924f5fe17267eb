package io.faro.transport.verbs;

import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaCmId;
import io.faro.transport.Connection;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.DeadlineException;
import io.faro.transport.Secret;
import io.faro.transport.Threads;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens and accepts connections over rdma_cm, and watches their deadlines, on one thread. The
 * channel's lock guards every id. Whatever registers memory, completes a future or fails a
 * connection runs {@code later}, outside that lock.
 */
final class Connector implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Connector.class);
  private static final int TICK_MS = 100;
  private static final long ACCEPT_MS = 60_000;

  // The values of enum rdma_cm_event_type.
  private static final int ADDRESS_RESOLVED = 0;
  private static final int ROUTE_RESOLVED = 2;
  private static final int CONNECT_REQUEST = 4;
  private static final int REJECTED = 8;
  private static final int ESTABLISHED = 9;
  private static final int DISCONNECTED = 10;
  private static final int DEVICE_REMOVAL = 11;

  /** InfiniBand's reason for a queue pair number that the peer still remembers. */
  private static final int STALE_CONNECTION = 10;

  private static final int TIMED_OUT = -110;

  /** A rejection that is worth another try. */
  private static final class Busy extends IOException {
    private static final long serialVersionUID = 1;
  }

  private interface QueuePairStep {
    void run(VerbsConnection connection) throws IOException;
  }

  private final EventChannel channel;
  private final Ports ports;
  private final VerbsConnection.Shared shared;
  private final Runnable onPortEvent;
  private final Routes routes = new Routes();
  private final Map<RdmaCmId, Link> links = new HashMap<>();
  private final Map<Port, Integer> load = new HashMap<>();
  private final Thread thread = Threads.named("faro-verbs-connections").newThread(this::run);
  private volatile boolean closed;

  Connector(
      EventChannel channel, Ports ports, VerbsConnection.Shared shared, Runnable onPortEvent) {
    this.channel = channel;
    this.ports = ports;
    this.shared = shared;
    this.onPortEvent = onPortEvent;
    thread.start();
  }

  private void locked(Consumer<List<Runnable>> work) {
    List<Runnable> later = new ArrayList<>();
    synchronized (channel) {
      work.accept(later);
    }
    later.forEach(Runnable::run);
  }

  CompletableFuture<Connection> connect(List<Endpoint> targets, Deadline deadline) {
    Dial dial = new Dial(targets, deadline);
    locked(later -> tryNextRoute(dial, later));
    return dial.opened;
  }

  private void tryNextRoute(Dial dial, List<Runnable> later) {
    try {
      if (closed) {
        throw new IOException("The verbs transport is closed");
      }
      Listeners listeners = ports.listeners();
      Routes.Route route =
          dial.nextRoute(routes, listeners.sources(), port -> load.getOrDefault(port, 0));
      start(new Link.Attempt(dial, route, Secret.nonce(), null), listeners.at(route.from()), later);
    } catch (IOException e) {
      later.add(() -> dial.opened.completeExceptionally(e));
    }
  }

  private void start(Link.Attempt attempt, Listener from, List<Runnable> later) {
    Link link = null;
    try {
      link =
          add(
              new Link(
                  channel.bind(from.address().address(), 0),
                  from,
                  attempt.dial().attemptDeadline(attempt.route()),
                  attempt));
      channel.resolve(link.id, attempt.route().to().socket(), link.timeoutMs());
    } catch (IOException e) {
      if (link != null) {
        destroy(link);
      }
      onFailedAttempt(attempt, e, later);
    }
  }

  private void onFailedAttempt(Link.Attempt attempt, IOException cause, List<Runnable> later) {
    Dial dial = attempt.dial();
    if (cause instanceof ConnectionLimitException) {
      later.add(() -> dial.opened.completeExceptionally(cause));
    } else if (cause instanceof Busy) {
      CompletableFuture.delayedExecutor(dial.nextPauseMs(), TimeUnit.MILLISECONDS, Runnable::run)
          .execute(() -> locked(then -> tryNextRoute(dial, then)));
    } else {
      routes.avoid(attempt.route());
      dial.noteFailure(attempt.route(), cause);
      tryNextRoute(dial, later);
    }
  }

  private void run() {
    Deadline tick = Deadline.afterMs(TICK_MS);
    while (!closed) {
      try {
        if (channel.await(TICK_MS)) {
          locked(this::takeEvent);
        }
        if (tick.hasPassed()) {
          tick = Deadline.afterMs(TICK_MS);
          locked(this::checkDeadlines);
        }
      } catch (RuntimeException e) {
        LOG.warn("Cannot handle an RDMA connection event", e);
      }
    }
  }

  private void takeEvent(List<Runnable> later) {
    RdmaCmEvent event = channel.poll();
    if (event == null) {
      return;
    }
    RdmaCmId id = event.getConnIdPriv();
    Link link = links.get(id);
    if (event.getEvent() == CONNECT_REQUEST) {
      screen(id, ports.listeners().withId(event.getListenIdPriv()), later);
    } else if (link != null) {
      try {
        advance(link, event.getEvent(), later);
      } catch (IOException e) {
        abandon(link, e, later);
      }
    } else if (id != null) {
      ports.onEvent(id, event.getEvent() == DEVICE_REMOVAL);
      later.add(onPortEvent);
    }
  }

  private void screen(RdmaCmId id, Optional<Listener> listener, List<Runnable> later) {
    byte[] request = Native.lastEventData();
    byte[] rejection =
        listener.isEmpty() ? Handshake.refusal() : listener.get().handshake().screen(request);
    if (rejection != null) {
      Native.reject(Native.handle(id), rejection);
      channel.destroy(id);
      return;
    }
    Link link = add(new Link(id, listener.get(), Deadline.afterMs(ACCEPT_MS), null));
    later.add(
        () ->
            withQueuePair(
                link,
                connection -> {
                  connection.findKeysAt(
                      DeviceKeys.Location.readFrom(request, Handshake.LONGEST_BYTES));
                  channel.accept(id, tableOf(link));
                }));
  }

  private static byte[] tableOf(Link link) {
    return link.local.device().domain().tableLocation().toBytes();
  }

  private void advance(Link link, int event, List<Runnable> later) throws IOException {
    Link.Attempt attempt = link.attempt;
    VerbsConnection connection = link.connection;
    if (event == ADDRESS_RESOLVED) {
      link.id.resolveRoute(link.timeoutMs());
    } else if (event == ROUTE_RESOLVED && attempt != null) {
      request(link, attempt, later);
    } else if (event == REJECTED && attempt != null) {
      onRejected(link, attempt, later);
    } else if (event == ESTABLISHED && connection != null) {
      if (attempt != null) {
        connection.findKeysAt(DeviceKeys.Location.readFrom(Native.lastEventData(), 0));
        later.add(
            () -> {
              if (!attempt.dial().opened.complete(connection)) {
                connection.close();
              }
            });
      }
      link.established = true;
      connection.onEstablished();
    } else if (!link.established && Native.lastEventStatus() == TIMED_OUT) {
      // The kernel has noticed the attempt's deadline first. The route has only been silent.
      throw new DeadlineException("Connecting");
    } else {
      String cause = Native.eventName(event) + ", status " + Native.lastEventStatus();
      throw event == DISCONNECTED ? new IOException(cause) : new RouteException(cause);
    }
  }

  private void request(Link link, Link.Attempt attempt, List<Runnable> later) throws IOException {
    byte[] answer = attempt.answer();
    if (answer == null) {
      // Requests are told apart by their queue pairs, so even this one needs its own.
      link.local.device().createEmptyQueuePair(link.id);
      channel.connect(link.id, Handshake.hello(attempt.nonce()));
    } else {
      byte[] data =
          ByteBuffer.allocate(answer.length + DeviceKeys.Location.WIRE_BYTES)
              .put(answer)
              .put(tableOf(link))
              .array();
      later.add(() -> withQueuePair(link, connection -> channel.connect(link.id, data)));
    }
  }

  private void onRejected(Link link, Link.Attempt attempt, List<Runnable> later)
      throws IOException {
    byte[] rejection = Native.lastEventData();
    int status = Native.lastEventStatus();
    if (!Handshake.isFarosOwn(rejection) && status == STALE_CONNECTION) {
      throw new Busy();
    } else if (Handshake.isNoRoom(rejection)) {
      throw ConnectionLimitException.ofPeer();
    } else if (attempt.answer() != null || !Handshake.isFarosOwn(rejection)) {
      throw new Dial.Refusal(
          "The peer refused the connection, or nothing listens there (status " + status + ")");
    }
    byte[] answer =
        link.local.handshake().answer(attempt.route().to().socket(), attempt.nonce(), rejection);
    destroy(link);
    start(
        new Link.Attempt(attempt.dial(), attempt.route(), attempt.nonce(), answer),
        link.local,
        later);
  }

  /**
   * Holding no lock, registers a connection's memory. Then, with the lock, gives the link its queue
   * pair and runs the step.
   */
  private void withQueuePair(Link link, QueuePairStep step) {
    VerbsConnection.Reservation reservation;
    try {
      reservation = new VerbsConnection.Reservation(shared, link.local.device());
    } catch (IOException e) {
      locked(
          later -> {
            if (link.attempt == null && link.id.isOpen()) {
              Native.reject(
                  Native.handle(link.id),
                  e instanceof ConnectionLimitException ? Handshake.noRoom() : Handshake.refusal());
            }
            abandon(link, e, later);
          });
      return;
    }
    locked(
        later -> {
          try {
            if (!link.id.isOpen()) {
              throw new IOException("The connection was given up");
            }
            VerbsConnection connection =
                new VerbsConnection(
                    reservation, link.id, cause -> locked(then -> end(link, cause, then)));
            link.connection = connection;
            connection.postReceives();
            step.run(connection);
          } catch (IOException e) {
            if (link.attempt == null && link.id.isOpen()) {
              Native.reject(Native.handle(link.id), Handshake.refusal());
            }
            if (link.connection == null) {
              later.add(reservation::release);
            }
            abandon(link, e, later);
          }
        });
  }

  private void checkDeadlines(List<Runnable> later) {
    for (Link link : List.copyOf(links.values())) {
      if (!link.established && link.openBy.hasPassed()) {
        abandon(link, new DeadlineException("Connecting"), later);
      } else if (link.connection != null && link.connection.isOverdue()) {
        abandon(link, new DeadlineException("An RDMA operation"), later);
      }
    }
  }

  private void abandon(Link link, IOException cause, List<Runnable> later) {
    VerbsConnection connection = link.connection;
    if (connection != null) {
      later.add(() -> connection.fail(cause));
    } else {
      end(link, cause, later);
    }
  }

  private void end(Link link, IOException cause, List<Runnable> later) {
    Link.Attempt attempt = link.attempt;
    if (!destroy(link) || attempt == null) {
      return;
    } else if (!link.established) {
      onFailedAttempt(attempt, cause, later);
    } else if (cause instanceof RouteException || cause instanceof DeadlineException) {
      routes.avoid(attempt.route());
    }
  }

  private Link add(Link link) {
    links.put(link.id, link);
    load.merge(link.local.port(), 1, Integer::sum);
    return link;
  }

  private boolean destroy(Link link) {
    if (links.remove(link.id) == null) {
      return false;
    }
    load.merge(link.local.port(), -1, Integer::sum);
    channel.destroy(link.id);
    return true;
  }

  /** Once it returns, none of these connections has a queue pair. */
  void closeIf(Predicate<Listener> which, IOException cause) {
    locked(
        later -> {
          for (Link link :
              links.values().stream().filter(each -> which.test(each.local)).toList()) {
            abandon(link, cause, later);
            // Another thread may be failing the connection, and be yet to destroy it.
            later.add(() -> locked(then -> end(link, cause, then)));
          }
        });
  }

  /** Closes every connection. Returns once no event is being handled. */
  @Override
  public void close() {
    closed = true;
    Threads.join(thread);
    closeIf(listener -> true, new IOException("The verbs transport was closed"));
  }

  boolean hasStopped() {
    return !thread.isAlive();
  }
}
