package io.faro.shuffle.replica;

import static java.util.Objects.requireNonNull;

import io.faro.shuffle.fetch.ExecutorFetchResources;
import io.faro.shuffle.fetch.Holders;
import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.metrics.Counters;
import io.faro.spark.compat.Intercepted;
import io.faro.spark.compat.ScalaCollections;
import io.faro.spark.conf.SparkSettings;
import io.faro.transport.Threads;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleBlockInfo;
import org.apache.spark.storage.ShuffleBlockId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Replicas on one executor: it holds copies, serves the sources of others', and tells readers where
 * they are. It joins in as soon as the driver is ready, also if no task has shuffled here.
 */
public final class Replicas implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Replicas.class);
  private static final long JOIN_EVERY_MS = 250;
  private static final TransportConf FILE_SEGMENTS =
      new TransportConf("shuffle", MapConfigProvider.EMPTY);

  /** What the shuffle manager does for it. */
  public interface Host {
    /** Starts them if need be. */
    ExecutorFetchResources resources();

    void report(int shuffleId, Counters counters);

    void removeWithShuffle(int shuffleId, long mapId);
  }

  private record Joined(ReplicaClient driver, CopyMaker copies) {}

  private final IndexShuffleBlockResolver files;
  private final IndexShuffleBlockResolver resolver;
  private final SparkSettings spark;
  private final Host host;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(Threads.named("faro-replicas"));
  private volatile @Nullable Joined joined;

  public Replicas(IndexShuffleBlockResolver files, SparkSettings spark, Host host) {
    this.files = files;
    this.spark = spark;
    this.host = host;
    resolver = Intercepted.of(IndexShuffleBlockResolver.class, files, this::onResolverCall);
    var unused =
        timer.scheduleWithFixedDelay(
            this::tryToJoin, JOIN_EVERY_MS, JOIN_EVERY_MS, TimeUnit.MILLISECONDS);
  }

  private void tryToJoin() {
    SparkEnv env = SparkEnv.get();
    if (env == null || env.blockManager().shuffleServerId() == null) {
      return;
    }
    try {
      ReplicaClient driver = new ReplicaClient(env);
      var unused = host.resources();
      CopyMaker copies = new CopyMaker(env, driver, new CopyStore(files, spark), host);
      joined = new Joined(driver, copies);
      driver.join(env.rpcEnv().setupEndpoint("FaroCopies-" + UUID.randomUUID(), copies));
      timer.shutdown();
    } catch (Exception e) { // Spark's RPC throws checked exceptions that it does not declare.
      LOG.debug("The driver is not ready for replicas", e);
    }
  }

  /** Spark's resolver, which also serves {@link TcpPieces}, and migrates only what has no copy. */
  public IndexShuffleBlockResolver resolver() {
    return resolver;
  }

  public Optional<Holders> holders() {
    return Optional.ofNullable(joined).map(Joined::driver);
  }

  @SuppressWarnings("unchecked") // What getStoredShuffles returns.
  private @Nullable Object onResolverCall(
      String method, Object[] arguments, Supplier<@Nullable Object> original) {
    Joined known = joined;
    if (method.equals("getBlockData")
        && arguments[0] instanceof ShuffleBlockId block
        && block.reduceId() >= TcpPieces.MANIFEST) {
      return block.reduceId() == TcpPieces.MANIFEST
          ? new NioManagedBuffer(manifest(block).encode())
          : piece(block);
    } else if (method.equals("getStoredShuffles") && known != null) {
      var stored = (scala.collection.Seq<ShuffleBlockInfo>) requireNonNull(original.get());
      return ScalaCollections.seq(
          known.driver().handOver(ScalaCollections.list(stored.iterator())));
    }
    return original.get();
  }

  private OutputManifest manifest(ShuffleBlockId block) {
    try {
      if (!files.getDataFile(block.shuffleId(), block.mapId(), Option.empty()).exists()) {
        // Spark writes no data file for an empty output.
        byte[] index =
            Files.readAllBytes(
                files.getIndexFile(block.shuffleId(), block.mapId(), Option.empty()).toPath());
        if (index.length > Long.BYTES && Arrays.equals(index, new byte[index.length])) {
          return OutputManifest.ofNothing(index.length / Long.BYTES - 1, spark.newChecksum());
        }
      }
      return OutputManifest.of(
          host.resources().outputs().open(MapOutputs.OWN, block.shuffleId(), block.mapId()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private ManagedBuffer piece(ShuffleBlockId block) {
    File data = files.getDataFile(block.shuffleId(), block.mapId(), Option.empty());
    long offset = (long) (block.reduceId() - TcpPieces.FIRST_PIECE) * TcpPieces.PIECE_BYTES;
    return new FileSegmentManagedBuffer(
        FILE_SEGMENTS,
        data,
        offset,
        Math.max(0, Math.min(TcpPieces.PIECE_BYTES, data.length() - offset)));
  }

  /** Call it before Spark removes the shuffle's files. */
  public void forget(int shuffleId) {
    Optional.ofNullable(joined).ifPresent(known -> known.copies().forget(shuffleId));
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
