package io.faro.bench.moe;

import io.faro.harness.Replies;
import io.faro.moe.ElementType;
import io.faro.moe.spark.MoeStage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/**
 * Times the stage from a cached DataFrame to a sink that drops its rows. It prints a {@link Turn}
 * for each form of vector.
 */
public final class StageTiming {
  private static final int ROWS = 65_536;
  private static final int HIDDEN = 2048;
  private static final int TURNS = 3;

  /** {@code milliseconds} are the rank's own phases. */
  record Turn(String column, int rows, double seconds, Map<String, Long> milliseconds) {}

  private StageTiming() {}

  private static float[] vector(long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    float[] values = new float[HIDDEN];
    for (int i = 0; i < HIDDEN; i++) {
      values[i] = random.nextFloat(-2, 2);
    }
    return values;
  }

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("faro-moe-layer").getOrCreate()) {
      for (String column : List.of("binary", "array<float>")) {
        boolean packed = column.equals("binary");
        MapFunction<Long, Row> row =
            id ->
                RowFactory.create(
                    id, packed ? ElementType.BF16.encode(vector(id)).array() : vector(id));
        var encoder = Encoders.row(StructType.fromDDL("id long, features " + column));
        Dataset<Row> input = spark.range(0, ROWS, 1, 8).map(row, encoder).localCheckpoint();
        List<Turn> turns = new ArrayList<>();
        for (int turn = -1; turn < TURNS; turn++) {
          long startNanos = System.nanoTime();
          MoeStage.Result result = MoeStage.ofModel(args[0], 0).apply(input);
          result.rows().write().format("noop").mode("append").save();
          double seconds = (System.nanoTime() - startNanos) / 1e9;
          turns.add(new Turn(column, ROWS, seconds, result.metrics().milliseconds()));
        }
        turns.remove(0);
        turns.sort(Comparator.comparingDouble(Turn::seconds));
        Replies.send(turns.get(TURNS / 2));
      }
    }
  }
}
