package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.files.OutputFiles;
import io.faro.spark.conf.Settings;
import io.faro.spark.driver.PeerInfo;
import io.faro.spark.runtime.ConfiguredTransports;
import io.faro.spark.runtime.ConnectionRouter;
import io.faro.spark.runtime.ExecutorRuntime;
import io.faro.transport.Budget;
import io.faro.transport.FaultyTransport;
import io.faro.transport.PeerAddress;
import io.faro.transport.Receiver;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.TransportKind;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.stream.Stream;
import java.util.zip.Adler32;
import java.util.zip.Checksum;
import org.apache.spark.SparkConf;
import org.apache.spark.util.ThreadUtils;

/** Executors without Spark: real files and real transports, whose operations a script can spoil. */
final class TestCluster implements AutoCloseable {
  interface Opener {
    Transport open(Budget budget, Receiver receiver) throws IOException;
  }

  /** An output is registered before its look-up is answered, so that tests know its path. */
  private static final Scheduling REGISTERING_AT_ONCE =
      new Scheduling() {
        @Override
        public ExecutorService pool(String name, int threads) {
          return name.equals(REGISTRATION)
              ? ThreadUtils.sameThreadExecutorService()
              : REAL.pool(name, threads);
        }
      };

  private final Path folder;
  private final Opener opener;
  private final Scheduling scheduling;
  private final Settings settings;
  private final Map<String, PeerInfo> directory = new ConcurrentHashMap<>();
  private final List<Member> members = new ArrayList<>();
  private long lastMapId;

  TestCluster(Path folder, String... overrides) {
    this(folder, TransportKind.SHM, overrides);
  }

  TestCluster(Path folder, TransportKind kind, String... overrides) {
    this(folder, opener(kind), REGISTERING_AT_ONCE, overrides);
  }

  /** {@code overrides} are name=value. Faro's settings go without their prefix. */
  TestCluster(Path folder, Opener opener, Scheduling scheduling, String... overrides) {
    this.folder = folder;
    this.opener = opener;
    this.scheduling = scheduling;
    SparkConf conf =
        new SparkConf(false)
            .set("spark.faro.mapPeers", "false")
            .set("spark.faro.read.minOutputSize", "1k");
    Stream.of(overrides)
        .map(each -> each.split("=", -1))
        .forEach(
            pair ->
                conf.set(
                    pair[0].startsWith("spark.") ? pair[0] : "spark.faro." + pair[0], pair[1]));
    settings = Settings.of(conf);
  }

  static Opener opener(TransportKind kind) {
    return (budget, receiver) -> kind.open("test", budget, receiver);
  }

  record Output(Member owner, int shuffleId, long mapId, List<ByteBuffer> blocks) {
    OutputFiles files() {
      return TestCluster.files(owner.dir, shuffleId, mapId);
    }

    /** Without this, the owner computes them. */
    Output withStoredChecksums() throws IOException {
      ByteBuffer sums = ByteBuffer.allocate(8 * blocks.size());
      for (ByteBuffer block : blocks) {
        Checksum sum = new Adler32();
        sum.update(block.duplicate());
        sums.putLong(sum.getValue());
      }
      Files.write(files().checksums().get(), sums.array());
      return this;
    }
  }

  /** What one task got: blocks' bytes, the number left to TCP, and its counters. */
  record Result(List<ByteBuffer> blocks, long leftToTcp, Map<String, Long> counters) {
    long counter(String name) {
      return counters.get(name);
    }

    Result holdsAll(List<Output> outputs, int partition) {
      assertThat(leftToTcp).as("%s", counters).isZero();
      assertThat(blocks.stream().sorted().toList())
          .isEqualTo(blocksOf(outputs, partition).stream().sorted().toList());
      return this;
    }
  }

  static List<ByteBuffer> blocksOf(List<Output> outputs, int partition) {
    return outputs.stream()
        .map(output -> output.blocks().get(partition))
        .filter(ByteBuffer::hasRemaining)
        .toList();
  }

  private static OutputFiles files(Path dir, int shuffleId, long mapId) {
    String name = shuffleId + "_" + mapId;
    return new OutputFiles(
        dir.resolve(name + ".data"),
        dir.resolve(name + ".index"),
        () -> dir.resolve(name + ".checksum"));
  }

  Member join() throws IOException {
    return add(false);
  }

  /** It opens its transports as an executor does, from the settings, and obeys no script. */
  Member joinUnscripted() throws IOException {
    return add(true);
  }

  private Member add(boolean unscripted) throws IOException {
    Member member = new Member(Integer.toString(members.size()), unscripted);
    members.add(member);
    return member;
  }

  final class Member implements OutputFiles.Locator {
    final String id;
    final Path dir;
    final FaultyTransport.Script script = new FaultyTransport.Script();

    /** By map id. Other data lies on disk 1, and all indexes on disk 0. */
    final Map<Long, Integer> dataDisks = new ConcurrentHashMap<>();

    final ExecutorRuntime runtime;
    final ShuffleResources resources;

    private Member(String id, boolean unscripted) throws IOException {
      this.id = id;
      dir = Files.createDirectory(folder.resolve(id));
      runtime =
          new ExecutorRuntime(
              settings,
              (budget, router) ->
                  unscripted
                      ? ConfiguredTransports.open(settings, "", new Secret("test"), budget, router)
                      : List.of(openScripted(budget, router)));
      resources =
          new ShuffleResources(
              runtime,
              ids -> ids.stream().map(directory::get).filter(Objects::nonNull).toList(),
              this,
              scheduling);
      resources.announce(id, List.of(dir.toString()), info -> directory.put(id, info));
    }

    @Override
    public OutputFiles locate(List<String> dirs, int shuffleId, long mapId) {
      return files(dirs.isEmpty() ? dir : Path.of(dirs.get(0)), shuffleId, mapId);
    }

    @Override
    public int diskOf(int shuffleId, long mapId, boolean ofIndex) {
      return ofIndex ? 0 : dataDisks.getOrDefault(mapId, 1);
    }

    private Transport openScripted(Budget budget, ConnectionRouter router) {
      try {
        return router.attach(
            receiver -> new FaultyTransport(script, receiver, inner -> opener.open(budget, inner)));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    /** Writes one map output with random blocks of these sizes. */
    Output write(int shuffleId, int... sizes) throws IOException {
      long mapId = ++lastMapId;
      SplittableRandom random = new SplittableRandom(mapId);
      List<ByteBuffer> blocks = new ArrayList<>();
      ByteArrayOutputStream data = new ByteArrayOutputStream();
      ByteBuffer index = ByteBuffer.allocate(8 * sizes.length + 8).putLong(0);
      for (int size : sizes) {
        byte[] block = new byte[size];
        random.nextBytes(block);
        blocks.add(ByteBuffer.wrap(block));
        data.write(block);
        index.putLong(data.size());
      }
      Files.write(files(dir, shuffleId, mapId).data(), data.toByteArray());
      Files.write(files(dir, shuffleId, mapId).index(), index.array());
      return new Output(this, shuffleId, mapId, blocks);
    }

    List<Output> writeMany(int shuffleId, int maps, int... sizes) throws IOException {
      List<Output> outputs = new ArrayList<>();
      for (int map = 0; map < maps; map++) {
        outputs.add(write(shuffleId, sizes));
      }
      return outputs;
    }

    /** Runs one task, which reads one partition of outputs of one shuffle. */
    Result read(List<Output> outputs, int partition) {
      try (TestTask task = new TestTask(this, outputs, partition)) {
        return task.finish();
      }
    }

    /** Reads, and checks that every block arrived without TCP. */
    Result readAll(List<Output> outputs, int partition) {
      return read(outputs, partition).holdsAll(outputs, partition);
    }

    PeerInfo info() {
      return directory.get(id);
    }

    void moveToAnotherHost() {
      PeerInfo info = info();
      directory.put(
          id,
          new PeerInfo(
              id,
              info.bufferBytes(),
              info.localDirs(),
              new PeerAddress("another", info.address().byTransport())));
    }

    void leaveDirectory() {
      directory.remove(id);
    }
  }

  @Override
  public void close() {
    members.forEach(member -> member.resources.close());
  }
}
