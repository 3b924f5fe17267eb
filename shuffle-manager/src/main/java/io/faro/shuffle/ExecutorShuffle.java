package io.faro.shuffle;

import io.faro.shuffle.conf.Settings;
import io.faro.shuffle.files.OutputFiles;
import io.faro.shuffle.metrics.Counter;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.peers.DirectoryClient;
import io.faro.shuffle.peers.Transports;
import io.faro.shuffle.read.BlockRequest;
import io.faro.shuffle.read.FaroShuffleReader;
import io.faro.shuffle.write.Writers;
import java.util.List;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import scala.Option;

/** Faro inside one executor: it joins a {@link Node} to Spark, and makes readers and writers. */
final class ExecutorShuffle implements AutoCloseable {
  private final Settings settings;
  private final SparkEnv env;
  private final DirectoryClient directory;
  private final Node node;
  private final Writers writers;

  /** {@code spentNanos} is what reading the settings took. */
  ExecutorShuffle(
      Settings settings, SparkEnv env, IndexShuffleBlockResolver resolver, long spentNanos) {
    long startNanos = System.nanoTime();
    this.settings = settings;
    this.env = env;
    directory = new DirectoryClient(env);
    node =
        new Node(
            settings,
            directory,
            (dirs, shuffleId, mapId) -> locate(resolver, dirs, shuffleId, mapId),
            (budget, switchboard) ->
                Transports.open(
                    settings,
                    env.blockManager().blockManagerId().host(),
                    directory::secret,
                    budget,
                    switchboard));
    try {
      directory.register(
          node.describe(
              env.executorId(), List.of(env.blockManager().diskBlockManager().localDirsString())));
    } catch (Exception e) { // Spark's RPC throws checked exceptions that it does not declare.
      node.close();
      throw e;
    }
    writers = new Writers(settings, env, resolver, directory::report);
    Counters start = new Counters();
    start.add(Counter.EXECUTORS, 1);
    start.add(Counter.START_NANOS, spentNanos + System.nanoTime() - startNanos);
    directory.report(start);
  }

  private OutputFiles locate(
      IndexShuffleBlockResolver resolver, List<String> dirs, int shuffleId, long mapId) {
    Option<String[]> where =
        dirs.isEmpty() ? Option.empty() : Option.apply(dirs.toArray(String[]::new));
    return new OutputFiles(
        resolver.getDataFile(shuffleId, mapId, where).toPath(),
        resolver.getIndexFile(shuffleId, mapId, where).toPath(),
        () ->
            resolver
                .getChecksumFile(shuffleId, mapId, settings.spark().checksumAlgorithm(), where)
                .toPath());
  }

  Writers writers() {
    return writers;
  }

  <K, C> ShuffleReader<K, C> reader(
      ShuffleDependency<K, Object, C> dependency,
      BlockRequest request,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    return new FaroShuffleReader<>(
        node.sources(), env, dependency, request, context, metrics, directory::report);
  }

  void forget(int shuffleId) {
    node.forget(shuffleId);
  }

  @Override
  public void close() {
    node.close();
  }
}
