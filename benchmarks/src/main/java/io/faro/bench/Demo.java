package io.faro.bench;

import io.faro.bench.app.Request;
import io.faro.bench.cluster.AlternatingRuns;
import io.faro.bench.cluster.Cluster;
import io.faro.bench.cluster.Outcome;
import io.faro.bench.cluster.SetUp;
import io.faro.bench.moe.MoeDemo;
import io.faro.bench.report.Report;
import io.faro.bench.report.TextReport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** A few TPC-DS queries on stock Spark and on Faro, or the MoE stage. */
@CommandLine.Command(
    name = "demo",
    description =
        "Compare TPC-DS queries on stock Spark and on Faro, or apply an MoE layer to a DataFrame.")
final class Demo implements Callable<Integer> {
  private static final List<String> QUERIES = List.of("q7", "q25", "q50", "q97");
  private static final double SCALE = 0.1;

  @CommandLine.Parameters(
      arity = "0..1",
      paramLabel = "tpcds|moe",
      description = "The demo to run.")
  String name = "tpcds";

  @CommandLine.Option(
      names = "--backend",
      paramLabel = "cpu|cuda",
      description = "For moe (default: cuda if there is a GPU).")
  String backend = "auto";

  @CommandLine.Mixin Cluster cluster = new Cluster();

  @Override
  public Integer call() throws IOException {
    if (name.equals("moe")) {
      MoeDemo.run(backend);
      return 0;
    } else if (!name.equals("tpcds")) {
      throw new IllegalArgumentException("There is no demo '" + name + "'; choose tpcds or moe");
    }
    String data = TpcdsData.ensure(cluster, null, SCALE, QUERIES);
    cluster.preferSetting("spark.sql.autoBroadcastJoinThreshold", "-1");
    List<SetUp> setUps = List.of(SetUp.STOCK_LOCAL, SetUp.FARO);
    List<Request> requests = QUERIES.stream().map(query -> Request.query(query, data)).toList();
    List<Outcome> outcomes = new ArrayList<>();
    new AlternatingRuns(cluster, setUps, 0, 1).run(requests, outcomes::addAll);
    Report report =
        Report.of("TPC-DS scale " + SCALE + ", broadcast joins off", cluster.describe(), outcomes);
    System.out.print(TextReport.of(report));
    System.out.println(
        "These runs are too short to judge speed by. For that, use ./faro bench tpcds.");
    return report.answersAgree() ? 0 : 1;
  }
}
