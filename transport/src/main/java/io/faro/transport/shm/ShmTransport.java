package io.faro.transport.shm;

import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.Connection;
import io.faro.transport.ConnectionLimitException;
import io.faro.transport.Deadline;
import io.faro.transport.Hosts;
import io.faro.transport.Receiver;
import io.faro.transport.Region;
import io.faro.transport.Secret;
import io.faro.transport.Threads;
import io.faro.transport.Transport;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Shared mappings between processes on one host. One thread serves all its sockets. */
public final class ShmTransport implements Transport {
  public static final String NAME = "shm";
  private static final Logger LOG = LoggerFactory.getLogger(ShmTransport.class);
  private static final int BACKLOG = 1024;
  private static final long TICK_MS = 100;
  private static final long SWEEP_MS = 1000;
  private static final long HANDSHAKE_MS = 60_000;

  private final Secret secret;
  private final Budget budget;
  private final Receiver receiver;
  private final SegmentFolder folder;
  private final ShmRegions regions;
  private final ServerSocketChannel server;
  private final Selector selector;

  private final Set<ShmConnection> connections = ConcurrentHashMap.newKeySet();
  private final Set<ShmConnection> inBudget = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean peerLeft = new AtomicBoolean(true);
  private final AtomicBoolean closed = new AtomicBoolean();

  private ShmTransport(SegmentFolder folder, Secret secret, Budget budget, Receiver receiver)
      throws IOException {
    this.folder = folder;
    this.secret = secret;
    this.budget = budget;
    this.receiver = receiver;

    regions = new ShmRegions(folder.path(), budget);
    server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    try {
      server.bind(UnixDomainSocketAddress.of(SegmentFolder.socket(folder.path())), BACKLOG);
      selector = Selector.open();
      server.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
    } catch (IOException e) {
      server.close();
      regions.close();
      throw e;
    }
  }

  /** Opens a transport whose segments live in a private folder below {@code parent}. */
  public static ShmTransport open(Path parent, Secret secret, Budget budget, Receiver receiver)
      throws IOException {
    SegmentFolder folder = SegmentFolder.create(parent);
    try {
      ShmTransport transport = new ShmTransport(folder, secret, budget, receiver);
      Threads.named("faro-shm").newThread(transport::serve).start();
      return transport;
    } catch (IOException e) {
      folder.close();
      throw e;
    }
  }

  /** Containers on one host may each have their own folder, so the socket must be visible too. */
  @Override
  public boolean reaches(String host, String address) {
    return Hosts.isThisHost(host) && Files.exists(SegmentFolder.socket(Path.of(address)));
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public String address() {
    return folder.path().toString();
  }

  @Override
  public Region allocate(int sizeBytes, Access access) throws IOException {
    return regions.allocate(sizeBytes, access);
  }

  @Override
  public Region register(Path file) throws IOException {
    return regions.register(file);
  }

  @Override
  public CompletableFuture<Connection> connect(String address, Deadline deadline) {
    try {
      Path peerFolder = Path.of(address);
      SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
      // Without blocking, a Unix socket connects at once or fails, even if the peer is paused.
      channel.configureBlocking(false);
      channel.connect(UnixDomainSocketAddress.of(SegmentFolder.socket(peerFolder)));
      ShmConnection connection = adopt(channel, deadline);
      try {
        reserve(connection);
      } catch (ConnectionLimitException e) {
        connection.close();
        return CompletableFuture.failedFuture(e);
      }
      return connection.startAsClient(peerFolder);
    } catch (IOException
        | InvalidPathException
        | ClosedSelectorException
        | CancelledKeyException e) {
      return CompletableFuture.failedFuture(
          new IOException("Cannot reach " + address + ": " + e, e));
    }
  }

  private synchronized ShmConnection adopt(SocketChannel channel, Deadline openBy)
      throws IOException {
    try {
      if (closed.get()) {
        throw new IOException("The shm transport is closed");
      }
      ShmConnection connection =
          new ShmConnection(this, new FrameSocket(channel, selector), openBy);

      connections.add(connection);
      return connection;
    } catch (IOException e) {
      channel.close();
      throw e;
    }
  }

  private void serve() {
    Deadline tick = Deadline.afterMs(TICK_MS);
    Deadline sweep = Deadline.afterMs(SWEEP_MS);
    try {
      while (!closed.get()) {
        selector.select(this::onReady, connections.isEmpty() ? SWEEP_MS : TICK_MS);
        if (tick.hasPassed()) {
          tick = Deadline.afterMs(TICK_MS);
          connections.forEach(ShmConnection::checkDeadlines);
        }
        if (sweep.hasPassed()) {
          sweep = Deadline.afterMs(SWEEP_MS);
          connections.forEach(ShmConnection::unmapUnused);
          if (peerLeft.getAndSet(false)) {
            folder.removeAbandoned();
          }
        }
      }
    } catch (IOException | ClosedSelectorException e) {
      if (!closed.get()) {
        LOG.warn("The shm transport stops", e);
      }
    } finally {
      close();
    }
  }

  private void onReady(SelectionKey key) {
    if (key.attachment() instanceof ShmConnection connection) {
      connection.onReady();
      return;
    }
    try {
      SocketChannel channel = server.accept();
      if (channel != null) {
        adopt(channel, Deadline.afterMs(HANDSHAKE_MS)).startAsServer();
      }
    } catch (IOException | CancelledKeyException e) {
      LOG.debug("Refused a peer", e);
    }
  }

  /** Counts a connection against the budget. */
  void reserve(ShmConnection connection) throws ConnectionLimitException {
    budget.reserveConnection();
    inBudget.add(connection);
  }

  void forget(ShmConnection connection) {
    connections.remove(connection);
    if (inBudget.remove(connection)) {
      budget.releaseConnection();
    }
    peerLeft.set(true);
  }

  Secret secret() {
    return secret;
  }

  Receiver receiver() {
    return receiver;
  }

  Budget budget() {
    return budget;
  }

  @Override
  public void close() {
    synchronized (this) {
      if (closed.getAndSet(true)) {
        return;
      }
    }
    connections.forEach(ShmConnection::close);
    try {
      server.close();
      selector.close();
    } catch (IOException e) {
      LOG.debug("Cannot close the shm socket", e);
    }
    regions.close();
    folder.close();
  }
}
