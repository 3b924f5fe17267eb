package io.faro.bench;

import io.faro.bench.app.BenchRequest;
import io.faro.bench.cluster.AlternatingRuns;
import io.faro.bench.report.Results;
import io.faro.harness.Suite;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** A suite's queries, one after another in the same applications. */
abstract class SuiteBench implements Callable<Integer> {
  @CommandLine.Command(name = "tpcds", description = "TPC-DS queries on generated Parquet files.")
  static final class Tpcds extends SuiteBench {
    Tpcds() {
      super(Suite.TPCDS);
    }
  }

  @CommandLine.Command(name = "tpch", description = "TPC-H queries on generated Parquet files.")
  static final class Tpch extends SuiteBench {
    Tpch() {
      super(Suite.TPCH);
    }
  }

  @CommandLine.Command(
      name = "etl",
      description = "The steps of an ordinary pipeline, on 20 million generated clicks.")
  static final class Etl extends SuiteBench {
    Etl() {
      super(Suite.ETL);
    }
  }

  @CommandLine.Command(
      name = "operators",
      description = "Aggregates, sorts, windows and top-k, each by itself.")
  static final class SingleOperators extends SuiteBench {
    SingleOperators() {
      super(Suite.OPERATORS);
    }
  }

  private final Suite suite;

  @CommandLine.Mixin ComparisonOptions options = new ComparisonOptions();

  @CommandLine.Option(
      names = "--queries",
      split = ",",
      paramLabel = "NAME",
      description = "Such as q7,q13 (default: all).")
  List<String> queries;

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

  private SuiteBench(Suite suite) {
    this.suite = suite;
    queries = suite.queries();
  }

  @Override
  public Integer call() throws IOException {
    AlternatingRuns contest = options.contest();
    List<String> names = queries.stream().distinct().toList();
    String path = SuiteData.ensure(suite, options.cluster, data, options.scale, partitioned, names);
    if (noBroadcast) {
      options.cluster.preferSetting("spark.sql.autoBroadcastJoinThreshold", "-1");
    }
    String title =
        suite.title
            + " scale "
            + options.scale
            + (partitioned ? ", partitioned by date" : "")
            + (noBroadcast ? ", broadcast joins off" : "");
    Results results = options.results(suite.id(), title, names.size());

    contest.run(
        names.stream().map(query -> BenchRequest.query(suite, query, path)).toList(), results);
    return results.finish();
  }
}
