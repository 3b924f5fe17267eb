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
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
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
  private static final String SECRET_VARIABLE = "FARO_BENCH_SECRET";

  final String secret = Secret.randomText();
  final String address;
  final int tcpPort;
  final RemoteRegion readable;
  final RemoteRegion writable;
  private final Process process;

  TransportServer(String transport, int regionBytes) throws IOException {
    List<String> command = new ArrayList<>(List.of(Workspace.java()));
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(
        List.of(
            "-cp",
            System.getProperty("java.class.path"),
            TransportServer.class.getName(),
            transport,
            Integer.toString(regionBytes)));
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().put(SECRET_VARIABLE, secret);
    process = builder.start();
    DataInputStream in = new DataInputStream(process.getInputStream());
    try {
      address = in.readUTF();
    } catch (EOFException e) {
      throw new IOException("Cannot open the " + transport + " transport; see the error above", e);
    }
    tcpPort = in.readInt();
    ByteBuffer regions = ByteBuffer.wrap(in.readNBytes(2 * RemoteRegion.WIRE_BYTES));
    readable = RemoteRegion.readFrom(regions);
    writable = RemoteRegion.readFrom(regions);
  }

  static Transport open(String name, String secret) throws IOException {
    Budget budget = new Budget(1L << 30, 64, 4);
    Receiver deaf = (connection, message) -> {};
    return TransportType.named(name)
        .open(TransportOptions.DEFAULTS, new Secret(secret), budget, deaf);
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

  Duration cpuTime() {
    return process.info().totalCpuDuration().orElseThrow();
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().completeOnTimeout(process, 30, TimeUnit.SECONDS).join().destroyForcibly();
  }

  public static void main(String[] args) throws IOException {
    int regionBytes = Integer.parseInt(args[1]);
    try (Transport transport = open(args[0], System.getenv(SECRET_VARIABLE));
        ServerSocketChannel server =
            ServerSocketChannel.open()
                .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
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
      System.in.transferTo(OutputStream.nullOutputStream());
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
