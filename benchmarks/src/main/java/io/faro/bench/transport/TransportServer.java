package io.faro.bench.transport;

import io.faro.harness.Workspace;
import io.faro.transport.Access;
import io.faro.transport.Budget;
import io.faro.transport.Receiver;
import io.faro.transport.Region;
import io.faro.transport.RemoteRegion;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.registry.TransportOptions;
import io.faro.transport.registry.TransportType;
import io.faro.transport.verbs.Endpoint;
import io.faro.transport.verbs.VerbsOptions;
import io.faro.transport.verbs.VerbsTransport;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;

/** The other process: it offers one region to read, one to write, and the same bytes over TCP. */
final class TransportServer implements AutoCloseable {
  final String secret = Secret.randomText();
  final String address;
  final InetSocketAddress tcp;
  final PeerHost host;
  final RemoteRegion readable;
  final RemoteRegion writable;
  private final Process process;
  private final DataInputStream in;

  TransportServer(String transport, String network, PeerHost host, int regionBytes)
      throws IOException {
    this.host = host;
    List<String> command = new ArrayList<>(List.of(Workspace.java()));
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(
        List.of(
            "-cp",
            System.getProperty("java.class.path"),
            TransportServer.class.getName(),
            transport,
            Integer.toString(regionBytes),
            network));
    process = host.command(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    in = new DataInputStream(process.getInputStream());
    try {
      // A command line is no place for it.
      new DataOutputStream(process.getOutputStream()).writeUTF(secret);
      process.getOutputStream().flush();
      address = in.readUTF();
    } catch (IOException e) {
      throw new IOException(
          "Cannot open the %s transport%s; see the error above"
              .formatted(
                  transport,
                  host.isThisHost()
                      ? ""
                      : " on the peer, which needs Java and this checkout at the same paths"),
          e);
    }
    tcp = new InetSocketAddress(ipOf(transport, address), in.readInt());
    ByteBuffer regions = ByteBuffer.wrap(in.readNBytes(2 * RemoteRegion.WIRE_BYTES));
    readable = RemoteRegion.readFrom(regions);
    writable = RemoteRegion.readFrom(regions);
  }

  /** TCP takes the same card as RDMA. */
  private static InetAddress ipOf(String transport, String address) throws IOException {
    return transport.equals(VerbsTransport.NAME)
        ? Endpoint.parse(address).get(0).socket().getAddress()
        : InetAddress.getLoopbackAddress();
  }

  static Transport open(String name, String network, String secret) throws IOException {
    Budget budget = new Budget(1L << 30, 64, 4);
    Receiver deaf = (connection, message) -> {};
    return TransportType.named(name)
        .open(
            new TransportOptions(
                TransportOptions.DEFAULTS.shmFolder(), new VerbsOptions(network, "", 0, -1, 1)),
            new Secret(secret),
            budget,
            deaf);
  }

  /** Untouched pages would all be the same page of zeros, and copy too fast. */
  static ByteBuffer fill(ByteBuffer memory) {
    byte[] noise = new byte[4096];
    new SplittableRandom(1).nextBytes(noise);
    for (int at = 0; at < memory.capacity(); at += noise.length) {
      memory.put(at, noise);
    }
    return memory;
  }

  Duration cpuTime() throws IOException {
    process.getOutputStream().write(0);
    process.getOutputStream().flush();
    return Duration.ofNanos(in.readLong());
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().completeOnTimeout(process, 30, TimeUnit.SECONDS).join().destroyForcibly();
  }

  public static void main(String[] args) throws IOException {
    int regionBytes = Integer.parseInt(args[1]);
    try (Transport transport = open(args[0], args[2], new DataInputStream(System.in).readUTF());
        ServerSocketChannel server =
            ServerSocketChannel.open()
                .bind(new InetSocketAddress(ipOf(args[0], transport.address()), 0))) {
      Region readable = transport.allocate(regionBytes, Access.REMOTE_READ);
      Region writable = transport.allocate(regionBytes, Access.REMOTE_WRITE);
      fill(readable.memory());
      Thread sender = new Thread(() -> send(server, readable.memory().duplicate()));
      sender.setDaemon(true);
      sender.start();
      ByteBuffer regions = ByteBuffer.allocate(2 * RemoteRegion.WIRE_BYTES);
      readable.remote().writeTo(regions);
      writable.remote().writeTo(regions);
      DataOutputStream out = new DataOutputStream(System.out);
      out.writeUTF(transport.address());
      out.writeInt(server.socket().getLocalPort());
      out.write(regions.array());
      out.flush();
      while (System.in.read() >= 0) {
        out.writeLong(ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos());
        out.flush();
      }
    }
  }

  /** Streams to each client, in writes of the size that it names, until it hangs up. */
  private static void send(ServerSocketChannel server, ByteBuffer source) {
    while (server.isOpen()) {
      try (SocketChannel client = server.accept()) {
        int sizeBytes = new DataInputStream(client.socket().getInputStream()).readInt();
        for (int at = 0; client.isOpen(); at = (at + sizeBytes) % source.capacity()) {
          client.write(source.limit(at + sizeBytes).position(at));
        }
      } catch (IOException hungUp) {
        // That is how every measurement ends.
      }
    }
  }
}
