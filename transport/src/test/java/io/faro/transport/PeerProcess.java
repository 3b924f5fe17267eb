package io.faro.transport;

import static java.util.Objects.requireNonNull;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/**
 * The other process of the contract suite, in the other guest if there is one. It echoes every
 * message, and obeys one command a line.
 */
public final class PeerProcess implements AutoCloseable {
  static final String SECRET = "contract";

  private final Process process;
  private final BufferedReader answers;
  private final PrintStream commands;
  private final long processId;
  final String address;

  PeerProcess(TransportKind kind) throws IOException {
    process =
        new ProcessBuilder(Guests.javaOnPeer(PeerProcess.class, kind.name()))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    answers = process.inputReader(StandardCharsets.UTF_8);
    commands = new PrintStream(process.getOutputStream(), true, StandardCharsets.UTF_8);
    address = requireNonNull(answers.readLine(), "the peer did not start");
    processId = Long.parseLong(answers.readLine());
  }

  static byte[] randomBytes(int size, long seed) {
    byte[] bytes = new byte[size];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  RemoteRegion allocate(int size, Access access, long seed) throws IOException {
    return region(ask("allocate " + size + " " + access + " " + seed));
  }

  RemoteRegion register(int size, long seed) throws IOException {
    return region(ask("register " + size + " " + seed));
  }

  int hashOf(RemoteRegion region) throws IOException {
    return Integer.parseInt(ask("hash " + region.key()));
  }

  void free(RemoteRegion region) throws IOException {
    ask("free " + region.key());
  }

  /**
   * Has the peer open this many connections at once, while {@code meanwhile} runs here. Returns
   * their failures.
   */
  String connectTo(String listener, int count, Runnable meanwhile) throws IOException {
    commands.println("connect " + count + " " + listener);
    meanwhile.run();
    return requireNonNull(answers.readLine(), "the peer died");
  }

  /** Opens them all at once, and closes them when all have ended. Returns their failures. */
  static List<String> connectAtOnce(Transport transport, String listener, int count) {
    List<CompletableFuture<Connection>> all =
        IntStream.range(0, count)
            .mapToObj(i -> transport.connect(listener, Deadline.afterMs(120_000)))
            .toList();
    List<String> failures =
        all.stream()
            .map(each -> each.handle((opened, failure) -> failure).join())
            .filter(Objects::nonNull)
            .map(Throwable::toString)
            .toList();
    all.stream()
        .filter(each -> !each.isCompletedExceptionally())
        .forEach(each -> each.join().close());
    return failures;
  }

  void signal(String name) throws Exception {
    Guests.runOnPeer("kill -" + name + " " + processId);
  }

  /** What a container's end does: no process of the peer's is left to clean up. */
  void killWithItsChildren() throws Exception {
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    signal("KILL");
    process.waitFor();
  }

  private String ask(String command) throws IOException {
    commands.println(command);
    return requireNonNull(answers.readLine(), "the peer died");
  }

  private static RemoteRegion region(String hex) {
    return RemoteRegion.readFrom(ByteBuffer.wrap(HexFormat.of().parseHex(hex)));
  }

  @Override
  public void close() throws InterruptedException {
    commands.close();
    if (!process.waitFor(30, TimeUnit.SECONDS)) {
      process.destroyForcibly();
    }
  }

  public static void main(String[] args) throws IOException {
    Receiver echo =
        (connection, message) -> {
          var unused = connection.send(message, Deadline.afterMs(60_000));
        };
    Map<Long, Region> regions = new HashMap<>();
    BufferedReader in =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (Transport transport =
        TransportKind.valueOf(args[0]).open(SECRET, new Budget(256 << 20, 2048, 1024), echo)) {
      System.out.println(transport.address());
      System.out.println(ProcessHandle.current().pid());
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        System.out.println(obey(line.split(" ", -1), transport, regions));
      }
    }
  }

  private static String obey(String[] words, Transport transport, Map<Long, Region> regions)
      throws IOException {
    Region region;
    switch (words[0]) {
      case "allocate" -> {
        int size = Integer.parseInt(words[1]);
        region = transport.allocate(size, Access.valueOf(words[2]));
        region.memory().put(0, randomBytes(size, Long.parseLong(words[3])));
      }
      case "register" -> {
        Path file = Files.createTempFile("faro-contract", ".data");
        file.toFile().deleteOnExit();
        Files.write(file, randomBytes(Integer.parseInt(words[1]), Long.parseLong(words[2])));
        region = transport.register(file);
      }
      case "connect" -> {
        return connectAtOnce(transport, words[2], Integer.parseInt(words[1])).toString();
      }
      case "hash" -> {
        return Integer.toString(regions.get(Long.valueOf(words[1])).memory().hashCode());
      }
      default -> {
        regions.remove(Long.valueOf(words[1])).close();
        return "freed";
      }
    }
    regions.put(region.remote().key(), region);
    ByteBuffer wire = ByteBuffer.allocate(RemoteRegion.WIRE_BYTES);
    region.remote().writeTo(wire);
    return HexFormat.of().formatHex(wire.array());
  }
}
