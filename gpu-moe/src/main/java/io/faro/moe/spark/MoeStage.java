package io.faro.moe.spark;

import static java.util.Objects.requireNonNull;

import io.faro.moe.ElementType;
import io.faro.moe.Experts;
import io.faro.moe.MoeConfig;
import io.faro.moe.MoeModel;
import io.faro.moe.cluster.RankPlacement;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.SerializableConfiguration;
import org.jspecify.annotations.Nullable;

/**
 * Applies an MoE layer to a vector column. The same rows come out, in no particular order, with the
 * output vector in the input's type. A stage is immutable.
 *
 * <p>A row whose vector or routing is null gets nulls. A NaN or a null element gives NaN, and no
 * choices of the model's router. A vector of the wrong length fails the job, before any rank
 * starts.
 */
public final class MoeStage implements Cloneable {
  private static final int DEFAULT_BATCH_BYTES = 8 << 20;
  private static final int MAX_DEFAULT_BATCH_ROWS = 16_384;
  private static final int MAX_BATCH_BYTES = 1 << 30;

  /** {@code metrics} fill in as actions on {@code rows} run. */
  public record Result(Dataset<Row> rows, MoeMetrics metrics) {}

  private String folder = "";
  private int layer;
  private @Nullable MoeConfig ownShape;
  private Experts.@Nullable Factory experts;
  private String inputColumn = "features";
  private String outputColumn = "output";
  private List<String> choiceColumns = List.of();
  private List<String> routingColumns = List.of();
  private int ranks;
  private int batchRows;
  private @Nullable ElementType type;

  private MoeStage() {}

  /** One layer of the Hugging Face checkpoint in a folder of any Hadoop file system. */
  public static MoeStage ofModel(String folder, int layer) {
    if (folder.isEmpty()) {
      throw new IllegalArgumentException("The model's folder is empty text; name a checkpoint");
    }
    return new MoeStage()
        .changed(
            copy -> {
              copy.folder =
                  folder.matches("(?s)~(/.*)?")
                      ? "file:" + System.getProperty("user.home") + folder.substring(1)
                      : folder;
              copy.layer = layer;
            });
  }

  /** Your own experts, which need {@link #withRouting}. */
  public static MoeStage ofExperts(int experts, int topK, int hidden, Experts.Factory factory) {
    return new MoeStage()
        .withExperts(factory)
        .changed(
            copy -> copy.ownShape = MoeConfig.of(1, experts, topK, hidden, 1, ElementType.FP32));
  }

  private MoeStage changed(Consumer<MoeStage> change) {
    try {
      MoeStage copy = (MoeStage) clone();
      change.accept(copy);
      return copy;
    } catch (CloneNotSupportedException e) {
      throw new AssertionError(e);
    }
  }

  /**
   * By default "features" and "output". The input is {@code array<float>}, {@code array<double>},
   * an ML vector, or binary with little-endian bf16.
   */
  public MoeStage withColumns(String input, String output) {
    return changed(
        copy -> {
          copy.inputColumn = input;
          copy.outputColumn = output;
        });
  }

  /** Adds the chosen experts as {@code array<int>}, and their weights as {@code array<float>}. */
  public MoeStage withChoices(String expertsColumn, String weightsColumn) {
    return changed(copy -> copy.choiceColumns = List.of(expertsColumn, weightsColumn));
  }

  /** Routes by two array columns of up to top-k values. An id of -1 or null skips its choice. */
  public MoeStage withRouting(String expertsColumn, String weightsColumn) {
    return changed(copy -> copy.routingColumns = List.of(expertsColumn, weightsColumn));
  }

  /** Your own experts in place of the model's routed ones. */
  public MoeStage withExperts(Experts.Factory factory) {
    return changed(copy -> copy.experts = factory);
  }

  /** By default one for each GPU, or without GPUs one for each executor. */
  public MoeStage withRanks(int ranks) {
    if (ranks < 1 || ranks > MoeConfig.MAX_RANKS) {
      throw new IllegalArgumentException(
          "ranks is " + ranks + ", but it must be 1 to " + MoeConfig.MAX_RANKS);
    }
    return changed(copy -> copy.ranks = ranks);
  }

  /** The most rows of a micro-batch. By default its vectors take 8 MiB, in at most 16,384 rows. */
  public MoeStage withBatchRows(int rows) {
    if (rows < 1) {
      throw new IllegalArgumentException("batchRows is " + rows + ", but it must be 1 or more");
    }
    return changed(copy -> copy.batchRows = rows);
  }

  /** The type on the device. By default that of the model's weights, or else FP32. */
  public MoeStage withType(ElementType type) {
    return changed(copy -> copy.type = type);
  }

  /** Checks the model and the columns now. No job runs before an action on the result. */
  public Dataset<Row> transform(Dataset<Row> input) {
    return apply(input).rows();
  }

  /** {@link #transform} with its metrics. */
  public Result apply(Dataset<Row> input) {
    SparkSession spark = input.sparkSession();
    if (input.isStreaming()) {
      throw new IllegalArgumentException(
          "The MoE stage takes no streaming DataFrame. Apply it inside foreachBatch");
    } else if (folder.isEmpty() && routingColumns.isEmpty()) {
      throw new IllegalStateException(
          "Without a model there is no router. Name the routing's columns with withRouting");
    }
    RankPlacement.requireBarrierTasks(spark.sparkContext());
    HadoopFiles files =
        folder.isEmpty()
            ? null
            : new HadoopFiles(
                folder, new SerializableConfiguration(spark.sessionState().newHadoopConf()));
    MoeConfig shape = shape(files);
    MoeMetrics metrics = new MoeMetrics(spark.sparkContext(), shape.experts());
    MoeRelation relation =
        new MoeRelation(
            input,
            plan(input, shape),
            ranks,
            shape,
            new LayerSource(files, layer, experts),
            metrics);
    return new Result(spark.baseRelationToDataFrame(relation), metrics);
  }

  private MoeConfig shape(@Nullable HadoopFiles files) {
    MoeConfig base;
    try {
      MoeModel model = files == null ? null : MoeModel.open(files, layer);
      base = model == null ? requireNonNull(ownShape) : model.config(1, 1, model.type());
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
    ElementType chosen = type == null ? base.type() : type;
    int tokenBytes = base.hidden() * chosen.bytes();
    int capacity =
        batchRows > 0
            ? batchRows
            : Math.min(MAX_DEFAULT_BATCH_ROWS, DEFAULT_BATCH_BYTES / tokenBytes);
    if (capacity > MAX_BATCH_BYTES / tokenBytes) {
      throw new IllegalArgumentException(
          "batchRows is %s, but with these vectors it must be at most %s"
              .formatted(capacity, MAX_BATCH_BYTES / tokenBytes));
    }
    return MoeConfig.of(1, base.experts(), base.topK(), base.hidden(), capacity, chosen);
  }

  private RowPlan plan(Dataset<Row> input, MoeConfig shape) {
    Columns columns =
        new Columns(
            input.schema(),
            Boolean.parseBoolean(
                input.sparkSession().conf().get("spark.sql.caseSensitive").trim()));
    VectorColumn vectors = VectorColumn.of(columns, inputColumn, shape.hidden());
    Columns output = columns.plus(outputColumn, columns.typeOf(inputColumn));
    if (!choiceColumns.isEmpty()) {
      output =
          output
              .plus(choiceColumns.get(0), DataTypes.createArrayType(DataTypes.IntegerType, false))
              .plus(choiceColumns.get(1), DataTypes.createArrayType(DataTypes.FloatType, false));
    }
    return new RowPlan(
        input.schema(),
        output.schema(),
        vectors,
        routingColumns.isEmpty()
            ? null
            : RoutingColumns.of(columns, routingColumns.get(0), routingColumns.get(1), shape),
        !choiceColumns.isEmpty());
  }
}
