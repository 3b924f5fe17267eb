package io.faro.sql.plan;

import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.Trees;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ObjectProducer;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.plans.logical.TypedFilter;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.WriteFiles;
import org.apache.spark.sql.execution.datasources.jdbc.JDBCRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTable;

/** What users call the parts of a plan. */
public final class Names {
  private static final Pattern TABLE_NAME = Pattern.compile("[\\w.]{1,128}");

  private Names() {}

  /** The tables that a part of a query reads, such as "`sales` and `days`". */
  public static String tables(PlanNode node) {
    return tables(node.scans().toList());
  }

  public static String tables(List<PlanNode> scans) {
    List<String> names = scans.stream().map(scan -> table(scan.plan)).distinct().toList();
    return names.size() <= 2
        ? String.join(" and ", names)
        : names.get(0) + " and " + (names.size() - 1) + " other tables";
  }

  private static String table(LogicalPlan scan) {
    if (scan instanceof LogicalRelation table) {
      if (table.catalogTable().isDefined()) {
        return quoted(table.catalogTable().get().identifier().table());
      } else if (table.relation() instanceof HadoopFsRelation files) {
        return FileTables.folderName(files).map(Names::quoted).orElse("files");
      } else if (table.relation() instanceof JDBCRelation jdbc) {
        // The text of a query may hold secrets.
        String name = jdbc.jdbcOptions().tableOrQuery();
        return TABLE_NAME.matcher(name).matches() ? quoted(name) : "a JDBC query";
      }
    } else if (scan instanceof DataSourceV2ScanRelation table) {
      return quoted(table.relation().name());
    } else if (scan instanceof HiveTableRelation table) {
      return quoted(table.tableMeta().identifier().table());
    }
    return kind(scan);
  }

  /** The columns that some values read, such as " by `day`, `shop`". Empty if there are none. */
  public static String by(List<? extends Expression> values) {
    String names =
        values.stream()
            .flatMap(value -> Trees.<Expression>descendants(value).stream())
            .flatMap(
                part ->
                    part instanceof Attribute column
                        ? Stream.of(quoted(column.name()))
                        : Stream.empty())
            .distinct()
            .limit(4)
            .collect(Collectors.joining(", "));
    return names.isEmpty() ? "" : " by " + names;
  }

  private static String quoted(String name) {
    return "`" + StringUtils.abbreviate(name, 128) + "`";
  }

  /** What kind of scan or operator a node is, such as "JDBC" or "a limit". */
  public static String kind(LogicalPlan plan) {
    if (plan instanceof LogicalRelation table) {
      if (table.relation() instanceof HadoopFsRelation files) {
        return files.fileFormat() + " files";
      }
      return table.relation() instanceof JDBCRelation ? "JDBC" : "an external table";
    } else if (plan instanceof DataSourceV2ScanRelation table) {
      return table.relation().table() instanceof JDBCTable ? "JDBC" : "an external table";
    } else if (plan instanceof WriteFiles
        || plan instanceof org.apache.spark.sql.catalyst.plans.logical.Command) {
      return "what is written";
    } else if (plan instanceof ObjectProducer || plan instanceof TypedFilter) {
      return "an RDD or a typed function";
    } else if (Expressions.hasEffects(plan)) {
      return "a UDF or another call with effects";
    } else if (!(plan instanceof Sample) && Expressions.dependsOnRowPositions(plan)) {
      return "a non-deterministic expression";
    }
    return switch (plan.nodeName()) {
      case "HiveTableRelation" -> "a Hive table";
      case "InMemoryRelation" -> "a cached query";
      case "LogicalRDD", "ExternalRDD" -> "an RDD";
      case "LocalRelation", "OneRowRelation" -> "local rows";
      case "Range" -> "a range";
      case "GlobalLimit", "LocalLimit", "Offset", "Tail" -> "a limit";
      case "Sample" -> "a sample";
      case "Window", "WindowGroupLimit" -> "a window";
      case "Aggregate" -> "an aggregate";
      case "Expand" -> "a rollup or several distinct aggregates";
      case "Repartition", "RepartitionByExpression", "RebalancePartitions" -> "a repartitioning";
      case "CollectMetrics" -> "an `observe`";
      case "Project" -> "a computed column";
      case "Join" -> "another join";
      default -> "the operator " + plan.nodeName();
    };
  }
}
