package io.faro.moe.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.moe.plugin.LayerLoadSection;
import java.io.IOException;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.expressions.UserDefinedFunction;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.CollectionAccumulator;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/**
 * The accumulators of a whole model's ranks. Python's own accumulators reach the driver only when a
 * task ends, and never reach the UI. So a rank puts reports in JSON among its rows, and this filter
 * takes them out again.
 */
public final class ModelMetrics implements UDF1<String, Boolean> {
  private static final long serialVersionUID = 1;
  private static final ObjectMapper JSON = new ObjectMapper();

  private final LongAccumulator tokens;
  private final LongAccumulator cutTexts;
  private final LongAccumulator openMs;
  private final CollectionAccumulator<String> ranks;
  private final LayerLoad load = new LayerLoad();

  public ModelMetrics(SparkContext spark) {
    tokens = spark.longAccumulator(TokenProgress.ACCUMULATOR);
    cutTexts = spark.longAccumulator(TokenProgress.CUT_TEXTS);
    openMs = spark.longAccumulator("faro.moe.open.ms");
    ranks = spark.collectionAccumulator("faro.moe.ranks");
    spark.register(load, LayerLoadSection.ACCUMULATOR);
    TokenProgress.showIn(spark);
  }

  /** Leaves out this column, and the rows in which it has a report. */
  public Dataset<Row> takeReports(Dataset<Row> rows, String column) {
    // Spark would otherwise be free to call it twice for a row, or after another filter.
    UserDefinedFunction isOrdinaryRow =
        functions.udf(this, DataTypes.BooleanType).asNondeterministic();
    return rows.filter(isOrdinaryRow.apply(new Column[] {functions.col(column)})).drop(column);
  }

  @Override
  public Boolean call(@Nullable String report) throws IOException {
    if (report == null) {
      return true;
    }
    JsonNode fields = JSON.readTree(report);
    tokens.add(fields.path("tokens").asLong());
    cutTexts.add(fields.path("cutTexts").asLong());
    openMs.add(fields.path("openMs").asLong());
    load.add(fields.path("load").asText());
    if (fields.has("rank")) {
      ranks.add(fields.path("rank").asText());
    }
    return false;
  }

  public long tokens() {
    return tokens.sum();
  }

  public long cutTexts() {
    return cutTexts.sum();
  }

  /** Summed over the ranks. */
  public long openMs() {
    return openMs.sum();
  }

  public List<String> ranks() {
    return ranks.value().stream().sorted().toList();
  }

  public String layerLoad() {
    return load.value();
  }
}
