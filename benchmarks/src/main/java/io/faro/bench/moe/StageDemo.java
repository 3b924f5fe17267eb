package io.faro.bench.moe;

import io.faro.harness.Replies;
import io.faro.moe.ElementType;
import io.faro.moe.model.ModelFiles;
import io.faro.moe.model.Safetensors;
import io.faro.moe.spark.MoeStage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Applies layer 1 of a test model to many copies of its test tokens, and checks every output. */
public final class StageDemo {
  private static final int ROWS = 100_000;
  private static final double TOLERANCE = 1e-4;

  private StageDemo() {}

  public static void main(String[] args) throws IOException {
    Safetensors file =
        new Safetensors(new ModelFiles.Local(Path.of(args[0])), "expected.safetensors");
    int tokens = Math.toIntExact(file.get("input").shape().get(0));
    float[] input = file.get("input").toFloats();
    float[] output = file.get("output").toFloats();
    int hidden = input.length / tokens;
    List<Row> known = new ArrayList<>();
    for (int at = 0; at < input.length; at += hidden) {
      float[] features = Arrays.copyOfRange(input, at, at + hidden);
      known.add(
          RowFactory.create(at / hidden, features, Arrays.copyOfRange(output, at, at + hidden)));
    }
    var schema = StructType.fromDDL("token int, features array<float>, expected array<float>");
    try (SparkSession spark = SparkSession.builder().appName("faro-moe-demo").getOrCreate()) {
      Dataset<Row> ids =
          spark.range(0, ROWS, 1, 5).selectExpr("id", "id % " + tokens + " as token");
      Dataset<Row> rows = ids.join(spark.createDataFrame(known, schema), "token");
      MoeStage.Result result =
          MoeStage.ofModel(args[0], 1).withType(ElementType.FP32).withRanks(2).apply(rows);
      String error = "max(array_max(zip_with(output, expected, (a, b) -> abs(a - b))))";
      Row check = result.rows().selectExpr("count(output)", error).first();
      if (check.getLong(0) != ROWS || !(check.getFloat(1) < TOLERANCE)) {
        throw new IllegalStateException(
            "Wrong outputs; their number and largest error are " + check);
      }
      Replies.send("A tiny, untrained OLMoE layer on two executors:");
      result.metrics().ranks().forEach(Replies::send);
      Replies.send("Tokens for each expert: " + Arrays.toString(result.metrics().loadPerExpert()));
      Replies.send(
          String.format(
              Locale.ROOT,
              "All %d outputs match transformers, to within %.1e.",
              ROWS,
              check.getFloat(1)));
    }
  }
}
