package io.faro.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.conf.Settings;
import io.faro.shuffle.fetch.FetchTask;
import io.faro.shuffle.fetch.OneSidedBlocks;
import io.faro.shuffle.fetch.OwnerBlocks;
import io.faro.shuffle.files.OutputFiles;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.peers.PeerInfo;
import io.faro.transport.FaultyTransport;
import io.faro.transport.TransportKind;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.executor.TempShuffleReadMetrics;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Option;
import scala.Tuple3;

/**
 * Executors without Spark: real files and real shm transports, whose operations a script can spoil.
 */
final class TestCluster implements AutoCloseable {
  private final Path folder;
  private final Settings settings;
  private final Map<String, PeerInfo> directory = new ConcurrentHashMap<>();
  private final List<Member> members = new ArrayList<>();
  private long lastMapId;

  /** {@code overrides} are Faro's settings, as name=value. */
  TestCluster(Path folder, String... overrides) {
    this.folder = folder;
    SparkConf conf =
        new SparkConf(false)
            .set("spark.faro.mapPeers", "false")
            .set("spark.faro.read.minOutputSize", "1k");
    Stream.of(overrides)
        .map(each -> each.split("=", -1))
        .forEach(pair -> conf.set("spark.faro." + pair[0], pair[1]));
    settings = Settings.of(conf);
  }

  record Output(Member owner, int shuffleId, long mapId, List<ByteBuffer> blocks) {
    Path dataFile() {
      return files(owner.dir, shuffleId, mapId).data();
    }
  }

  /** What one task got: blocks' bytes, the number left to TCP, and its counters. */
  record Result(List<ByteBuffer> blocks, long leftToTcp, Map<String, Long> counters) {
    long counter(String name) {
      return counters.get(name);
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
    Member member = new Member(Integer.toString(members.size()));
    members.add(member);
    return member;
  }

  final class Member {
    final String id;
    final Path dir;
    final FaultyTransport.Script script = new FaultyTransport.Script();
    final Node node;

    private Member(String id) throws IOException {
      this.id = id;
      dir = Files.createDirectory(folder.resolve(id));
      node =
          new Node(
              settings,
              ids -> ids.stream().map(directory::get).filter(Objects::nonNull).toList(),
              (dirs, shuffleId, mapId) ->
                  files(dirs.isEmpty() ? dir : Path.of(dirs.get(0)), shuffleId, mapId),
              (budget, switchboard) -> {
                try {
                  return List.of(
                      switchboard.attach(
                          receiver ->
                              new FaultyTransport(
                                  script,
                                  receiver,
                                  inner -> TransportKind.SHM.open("test", budget, inner))));
                } catch (IOException e) {
                  throw new UncheckedIOException(e);
                }
              });
      directory.put(id, node.describe(id, List.of(dir.toString())));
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

    /** Runs one task, which reads one partition of outputs of one shuffle. */
    Result read(List<Output> outputs, int partition) {
      int shuffleId = outputs.get(0).shuffleId();
      Map<String, List<Tuple3<BlockId, Object, Object>>> byOwner = new LinkedHashMap<>();
      for (Output output : outputs) {
        long size = output.blocks().get(partition).remaining();
        if (size > 0) {
          byOwner
              .computeIfAbsent(output.owner().id, key -> new ArrayList<>())
              .add(
                  new Tuple3<>(
                      new ShuffleBlockId(shuffleId, output.mapId(), partition),
                      size,
                      (int) output.mapId()));
        }
      }
      List<OwnerBlocks> owners =
          byOwner.entrySet().stream()
              .map(
                  owner ->
                      new OwnerBlocks(
                          BlockManagerId.apply(owner.getKey(), "localhost", 1, Option.empty()),
                          shuffleId,
                          owner.getValue(),
                          false))
              .toList();
      Counters counters = new Counters();
      FetchTask task =
          new FetchTask(node.sources(), counters, new TempShuffleReadMetrics(), () -> {}, false);
      List<ByteBuffer> got = new ArrayList<>();
      try (OneSidedBlocks blocks = new OneSidedBlocks(task, id, shuffleId, owners)) {
        byte[] chunk = new byte[10_000];
        while (blocks.next()) {
          ByteArrayOutputStream block = new ByteArrayOutputStream();
          for (int count = blocks.read(chunk, 0, chunk.length);
              count >= 0;
              count = blocks.read(chunk, 0, chunk.length)) {
            block.write(chunk, 0, count);
          }
          got.add(ByteBuffer.wrap(block.toByteArray()));
        }
      }
      task.flushMetrics();
      return new Result(
          got,
          task.takeLeftToTcp().values().stream().mapToLong(List::size).sum(),
          counters.byName());
    }

    /** Reads, and checks that every block arrived without TCP. */
    Result readAll(List<Output> outputs, int partition) {
      Result result = read(outputs, partition);
      assertThat(result.leftToTcp()).as("%s", result.counters()).isZero();
      assertThat(result.blocks().stream().sorted().toList())
          .isEqualTo(blocksOf(outputs, partition).stream().sorted().toList());
      return result;
    }

    void leaveDirectory() {
      directory.remove(id);
    }
  }

  @Override
  public void close() {
    members.forEach(member -> member.node.close());
  }
}
