package io.faro.bench;

import io.faro.bench.app.BenchRequest;
import io.faro.bench.app.Shapes;
import io.faro.bench.cluster.AlternatingRuns;
import io.faro.bench.report.Results;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** Shapes of shuffle, each in applications of its own so that its first run is a cold one. */
@CommandLine.Command(
    name = "shuffle",
    description = "Bulk and tiny SQL repartitions, TeraSort and PageRank.")
final class ShuffleBench implements Callable<Integer> {
  @CommandLine.Mixin ComparisonOptions options = new ComparisonOptions();

  @CommandLine.Option(
      names = "--workloads",
      split = ",",
      paramLabel = "NAME",
      description = "Some of repartition, tiny, terasort and pagerank (default: all).")
  List<String> workloads = Shapes.NAMES;

  @Override
  public Integer call() throws IOException {
    AlternatingRuns contest = options.contest();
    for (String workload : workloads) {
      if (!Shapes.NAMES.contains(workload)) {
        throw new IllegalArgumentException(
            "There is no workload '" + workload + "'; choose from " + Shapes.NAMES);
      }
    }
    List<String> names = workloads.stream().distinct().toList();
    Results results =
        options.results("shuffle", "Shuffle shapes, scale " + options.scale, names.size());
    for (String workload : names) {
      contest.run(List.of(BenchRequest.shape(workload, options.scale)), results);
    }
    return results.finish();
  }
}
