package io.faro.bench;

import io.faro.bench.app.BenchRequest;
import io.faro.bench.cluster.AlternatingRuns;
import io.faro.bench.report.Results;
import io.faro.harness.TpcdsQueries;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** TPC-DS, one query after another in the same applications. */
@CommandLine.Command(name = "tpcds", description = "TPC-DS queries on generated Parquet files.")
final class TpcdsBench implements Callable<Integer> {
  @CommandLine.Mixin ComparisonOptions options = new ComparisonOptions();

  @CommandLine.Option(
      names = "--queries",
      split = ",",
      paramLabel = "NAME",
      description = "Such as q7,q14a (default: all 103).")
  List<String> queries = TpcdsQueries.NAMES;

  @CommandLine.Option(
      names = "--data",
      paramLabel = "PATH",
      description =
          "A folder or URI that all executors see. Missing tables are generated there (default: in ~/.cache/faro).")
  @Nullable String data;

  @CommandLine.Option(
      names = "--no-broadcast",
      description = "Turn broadcast joins off, so that every join shuffles.")
  boolean noBroadcast;

  @CommandLine.Option(
      names = "--partitioned",
      description = "Use fact tables that are partitioned by date.")
  boolean partitioned;

  @Override
  public Integer call() throws IOException {
    AlternatingRuns contest = options.contest();
    List<String> names = queries.stream().distinct().toList();
    String path = TpcdsData.ensure(options.cluster, data, options.scale, partitioned, names);
    if (noBroadcast) {
      options.cluster.preferSetting("spark.sql.autoBroadcastJoinThreshold", "-1");
    }
    String title =
        "TPC-DS scale "
            + options.scale
            + (partitioned ? ", partitioned by date" : "")
            + (noBroadcast ? ", broadcast joins off" : "");
    Results results = options.results("tpcds", title, names.size());

    contest.run(names.stream().map(query -> BenchRequest.query(query, path)).toList(), results);
    return results.finish();
  }
}
