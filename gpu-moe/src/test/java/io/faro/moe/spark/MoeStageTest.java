package io.faro.moe.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.faro.moe.ElementType;
import io.faro.moe.Experts;
import io.faro.moe.Fixture;
import io.faro.moe.Gpu;
import io.faro.moe.MoeContext;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The stage on three ranks of one process, against transformers. */
@Timeout(300)
class MoeStageTest {
  private static final int HIDDEN = 32;
  private static final int TOKENS = 41;
  private static final Fixture FIXTURE = Fixture.of("qwen2_moe");
  private static final MoeStage STAGE =
      MoeStage.ofModel(FIXTURE.folder().toUri().toString(), Fixture.LAYER)
          .withRanks(3)
          .withType(ElementType.FP32);

  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark =
        SparkSession.builder()
            .master("local[3]")
            .config("spark.ui.enabled", "false")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .config("spark.kryo.registrationRequired", "true")
            .config("spark.shuffle.manager", "io.faro.shuffle.FaroShuffleManager")
            .getOrCreate();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  private static float[] rowOf(String tensor, int id) throws IOException {
    float[] all = FIXTURE.expected(tensor);
    int width = all.length / TOKENS;
    return Arrays.copyOfRange(all, id % TOKENS * width, (id % TOKENS + 1) * width);
  }

  /** Every tenth vector is null. */
  private static Dataset<Row> tokens(String type, int count) throws IOException {
    List<Row> rows = new ArrayList<>();
    for (int id = 0; id < count; id++) {
      float[] vector = rowOf("input", id);
      rows.add(
          RowFactory.create(
              id,
              id % 10 == 9
                  ? null
                  : type.equals("binary") ? ElementType.BF16.encode(vector).array() : vector));
    }
    return spark
        .createDataFrame(
            rows,
            StructType.fromDDL(
                "id int, features " + (type.equals("binary") ? type : "array<float>")))
        .selectExpr("id", "cast(features as " + type + ") as features");
  }

  private static float[] floats(Row row, String column) {
    if (row.getAs(column) instanceof byte[] packed) {
      return ElementType.BF16.decode(ByteBuffer.wrap(packed));
    }
    List<Number> numbers = row.getList(row.fieldIndex(column));
    float[] values = new float[numbers.size()];
    IntStream.range(0, values.length).forEach(i -> values[i] = numbers.get(i).floatValue());
    return values;
  }

  @ParameterizedTest
  @CsvSource({"array<float>,3,7,2e-5", "array<double>,2,1000,2e-5", "binary,1,64,0.04"})
  void everyRowComesOutOnceWithWhatTransformersComputes(
      String type, int ranks, int batchRows, float tolerance) throws IOException {
    MoeStage.Result result =
        STAGE
            .withRanks(ranks)
            .withBatchRows(batchRows)
            .withChoices("experts", "weights")
            .apply(tokens(type, 300).repartition(11));
    List<Row> rows = result.rows().collectAsList();
    assertThat(rows.stream().map(row -> row.getInt(0)))
        .containsExactlyInAnyOrderElementsOf(IntStream.range(0, 300).boxed().toList());
    assertThat(result.rows().schema().apply("output").dataType().simpleString()).isEqualTo(type);
    long[] load = new long[5];
    for (Row row : rows) {
      int id = row.getInt(0);
      if (id % 10 == 9) {
        assertThat(IntStream.range(1, 5)).allMatch(row::isNullAt);
        continue;
      }
      assertThat(floats(row, "features")).isEqualTo(rowOf("input", id));
      assertThat(floats(row, "output")).containsExactly(rowOf("output", id), within(tolerance));
      assertThat(floats(row, "experts")).isEqualTo(rowOf("experts", id));
      assertThat(floats(row, "weights")).containsExactly(rowOf("weights", id), within(1e-5f));
      row.<Integer>getList(3).forEach(expert -> load[expert]++);
    }
    assertThat(result.metrics().loadPerExpert()).isEqualTo(load);
    assertThat(result.metrics().ranks())
        .hasSize(ranks)
        .allMatch(line -> line.contains(Gpu.isPresent() ? ": cuda" : ": cpu"));
  }

  @Test
  void nothingRunsBeforeAnActionAndTheRanksRunOnceForShowLimitAndWrite(@TempDir Path folder)
      throws IOException {
    Dataset<Row> input = tokens("array<float>", 50).repartition(2);
    spark.sparkContext().setJobGroup("transform", "", false);
    MoeStage.Result result = STAGE.apply(input);
    result.rows().explain(true);
    result.rows().join(input, "id").explain("formatted");
    spark.sparkContext().clearJobGroup();
    result.rows().show(2);
    assertThat(spark.sparkContext().statusTracker().getJobIdsForGroup("transform")).isEmpty();
    assertThat(result.rows().limit(3).collectAsList()).hasSize(3);
    result.rows().write().parquet(folder.resolve("out").toString());
    assertThat(
            spark
                .read()
                .schema(result.rows().schema())
                .parquet(folder.resolve("out").toString())
                .where("size(output) = 32")
                .count())
        .isEqualTo(45);
    assertThat(result.metrics().ranks()).hasSize(3);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void ranksMayHaveNoRows(int count) throws IOException {
    assertThat(STAGE.transform(tokens("array<float>", count)).collectAsList()).hasSize(count);
  }

  @Test
  void aVectorThatIsNotFiniteHasNoChoicesAndLoadsNoExpert() throws IOException {
    Dataset<Row> input =
        tokens("array<float>", 3)
            .selectExpr(
                "id",
                "transform(features, x -> element_at(array(x, float('NaN'), float('Infinity')), id + 1)) features");
    MoeStage.Result result = STAGE.withChoices("e", "w").apply(input);
    assertThat(
            result
                .rows()
                .orderBy("id")
                .selectExpr("concat_ws(' ', size(e), size(w), isnan(output[0]))")
                .collectAsList())
        .extracting(row -> row.getString(0))
        .containsExactly("2 2 false", "0 0 true", "0 0 true");
    assertThat(Arrays.stream(result.metrics().loadPerExpert()).sum()).isEqualTo(2);
  }

  /** Expert e multiplies by e + 1. */
  private static Experts scaling(MoeContext context) {
    int hidden = context.config().hidden();
    return (batch, stream) -> {
      int[] offsets = batch.offsets();
      float[] values =
          ElementType.FP32.decode(
              batch.rows().slice(0, 4L * hidden * offsets[offsets.length - 1]).read(stream));
      for (int own = 0; own + 1 < offsets.length; own++) {
        for (int i = offsets[own] * hidden; i < offsets[own + 1] * hidden; i++) {
          values[i] *= context.config().firstExpert(context.rank()) + own + 1;
        }
      }
      batch.outputs().write(ElementType.FP32.encode(values), stream);
    };
  }

  private static final MoeStage OWN =
      MoeStage.ofExperts(4, 2, 2, MoeStageTest::scaling).withRanks(2).withRouting("ids", "shares");

  private static Dataset<Row> routed(String rows) {
    return spark.sql(
        "select id, cast(f as array<double>) features, cast(e as array<bigint>) ids, cast(w as array<double>) shares from values "
            + rows
            + " t(id, f, e, w)");
  }

  @Test
  void theUsersRoutingReachesTheUsersExperts() {
    Dataset<Row> input =
        routed(
            "(1, array(1, 2), array(0, 3), array(0.5, 2)), (2, array(1, 2), array(2), array(1)), (3, array(1, 2), array(null, -1), array(1, null)),"
                + " (4, array(1, 2), null, array(1)), (5, array(null, 2), array(1), array(1))");
    assertThat(
            OWN.transform(input).orderBy("id").selectExpr("cast(output as string)").collectAsList())
        .extracting(row -> row.getString(0))
        .containsExactly("[8.5, 17.0]", "[3.0, 6.0]", "[0.0, 0.0]", null, "[NaN, 4.0]");
  }

  @Test
  void aModelsRouterReachesTheUsersExperts() throws IOException {
    Fixture olmoe = Fixture.of("olmoe");
    Dataset<Row> output =
        MoeStage.ofModel(olmoe.folder().toString(), Fixture.LAYER)
            .withType(ElementType.FP32)
            .withExperts(MoeStageTest::scaling)
            .withChoices("e", "w")
            .transform(tokens("array<float>", 9));
    assertThat(
            output
                .where(
                    "abs(output[0] - features[0] * aggregate(zip_with(e, w, (e, w) -> (e + 1) * w), 0d, (a, b) -> a + b)) < 1e-5")
                .count())
        .isEqualTo(9);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "array(1, 2, 3), array(0), array(1)|The column 'features' has a vector of 3 values, but the MoE layer needs 2",
        "array(1, 2), array(0, 1), array(1)|2 values in 'ids' and 1 in 'shares'",
        "array(1, 2), array(0, 1, 2), array(1, 1, 1)|at most 2",
        "array(1, 2), array(4294967296), array(1)|The column 'ids' chooses expert 4294967296"
      })
  void aBadRowIsNamedBeforeAnyRankStarts(String row, String message) {
    MoeStage.Result result = OWN.apply(routed("(1, " + row + ")"));
    assertThatThrownBy(result.rows()::collectAsList).hasMessageContaining(message);
    assertThat(result.metrics().ranks()).isEmpty();
  }

  @Test
  void aRankThatCannotOpenItsExpertsFailsAllWithItsCause() {
    MoeStage failing =
        OWN.withExperts(
            context -> {
              if (context.rank() == 1) {
                throw new IOException("no weights here");
              }
              return scaling(context);
            });
    assertThatThrownBy(failing.transform(routed("(1, array(1, 2), array(0), array(1))"))::count)
        .hasMessageContaining("no weights here");
  }

  @Test
  void aBadPlanIsRefusedAtOnce() throws IOException {
    Dataset<Row> input = tokens("array<float>", 1);
    Map.of(
            STAGE.withColumns("vector", "out"), "0 columns named 'vector' among [id, features]",
            STAGE.withColumns("id", "out"), "'id' is int, but it must be array<float>",
            STAGE.withColumns("FEATURES", "ID"), "a column 'ID' already",
            STAGE.withRouting("features", "features"), "must be array<int>",
            STAGE.withBatchRows(1 << 30), "at most 8388608",
            MoeStage.ofModel("/absent", 0), "no such folder: /absent",
            MoeStage.ofExperts(2, 1, HIDDEN, MoeStageTest::scaling), "withRouting")
        .forEach(
            (stage, message) ->
                assertThatThrownBy(() -> stage.transform(input)).hasMessageContaining(message));
    assertThatThrownBy(() -> STAGE.withRanks(4).transform(input).count())
        .hasMessageContaining("needs 4 tasks at once, but the executors can run 3");
  }
}
