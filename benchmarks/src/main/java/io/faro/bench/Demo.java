package io.faro.bench;

import io.faro.bench.app.BenchRequest;
import io.faro.bench.cluster.AlternatingRuns;
import io.faro.bench.cluster.Cluster;
import io.faro.bench.cluster.SetUp;
import io.faro.bench.cluster.WorkloadRuns;
import io.faro.bench.moe.MoeDemo;
import io.faro.bench.report.Report;
import io.faro.harness.Run;
import io.faro.harness.Suite;
import io.faro.tools.report.TextTable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** A few TPC-DS queries on stock Spark and on Faro, or an MoE model on text. */
@CommandLine.Command(
    name = "demo",
    description =
        "Compare TPC-DS queries on stock Spark and on Faro, or embed text with an MoE model.")
final class Demo implements Callable<Integer> {
  private static final List<String> QUERIES = List.of("q94", "q95");
  private static final double SCALE = 1;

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

  @CommandLine.Option(
      names = "--python",
      paramLabel = "FILE",
      description =
          "For moe: an interpreter with PyTorch, transformers, JPype and PySpark (default: one for the CPU is installed in ~/.cache/faro).")
  @Nullable String python;

  @CommandLine.Mixin Cluster cluster = new Cluster();

  @Override
  public Integer call() throws IOException {
    if (name.equals("moe")) {
      MoeDemo.run(backend, python);
      return 0;
    } else if (!name.equals("tpcds")) {
      throw new IllegalArgumentException("There is no demo '" + name + "'; choose tpcds or moe");
    }
    System.out.println(
        """
        Two TPC-DS queries at scale 1, with Spark's default settings. They were chosen because they
        read the same few tables, and show both ends. At this scale q94 shuffles almost nothing, so
        Faro has nothing to gain. q95 joins two large tables. docs/performance.md has larger data.
        """);
    String data = SuiteData.ensure(Suite.TPCDS, cluster, null, SCALE, false, QUERIES);
    List<SetUp> setUps = List.of(SetUp.STOCK_LOCAL, SetUp.FARO);
    List<BenchRequest> requests =
        QUERIES.stream().map(query -> BenchRequest.query(Suite.TPCDS, query, data)).toList();
    TextTable table =
        new TextTable(
            "One run each, on " + cluster.describe() + ". The first query also warms Java up.",
            "query | stock s | Faro s | gain | stock's rows shuffled | Faro's rows shuffled | answers");
    List<WorkloadRuns> outcomes = new ArrayList<>();
    new AlternatingRuns(cluster, setUps, 0, 0)
        .run(
            requests,
            both -> {
              outcomes.addAll(both);
              addRow(table, both.get(0).workload(), both.get(0).first(), both.get(1).first());
            });
    System.out.print("\n" + table.toText());
    Report report = Report.of("", "", outcomes);
    System.out.println(report.verdict());
    return report.answersAgree() ? 0 : 1;
  }

  private static void addRow(TextTable table, String query, Run stock, Run faro) {
    table.add(
        query,
        TextTable.format("%.1f", stock.wallSeconds()),
        TextTable.format("%.1f", faro.wallSeconds()),
        TextTable.format("%.1fx", stock.wallSeconds() / faro.wallSeconds()),
        Long.toString(stock.counter(Run.WRITTEN_RECORDS)),
        Long.toString(faro.counter(Run.WRITTEN_RECORDS)),
        stock.answer().equals(faro.answer()) ? "equal" : "DIFFERENT");
  }
}
