package io.faro.moe;

import io.faro.moe.spark.SparkRanks;
import io.faro.shuffle.FaroMetrics;
import io.faro.spark.compat.ScalaCollections;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Checked rounds on two barrier tasks; the integration tests submit it. With the argument "die",
 * rank 1 halts its executor in the middle of a round of the stage's first attempt.
 */
public final class SparkMoeJob {
  private SparkMoeJob() {}

  public static void main(String[] args) {
    boolean die = List.of(args).contains("die");
    int tokens = Integer.parseInt(args[0]);
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("faro-moe"))) {
      scala.reflect.ClassTag<String> text = scala.reflect.ClassTag$.MODULE$.apply(String.class);
      scala.Function1<scala.collection.Iterator<Integer>, scala.collection.Iterator<String>> task =
          (scala.Function1<scala.collection.Iterator<Integer>, scala.collection.Iterator<String>>
                  & Serializable)
              ignored -> ScalaCollections.iterator(List.of(rank(tokens, die)).iterator());
      // Spark retries a barrier stage only if it feeds a shuffle.
      spark
          .parallelize(List.of(0, 1), 2)
          .rdd()
          .barrier()
          .mapPartitions(task, false, text)
          .toJavaRDD()
          .repartition(1)
          .collect()
          .forEach(System.out::println);
    }
  }

  private static String rank(int tokens, boolean die) {
    MoeConfig plain = MoeConfig.of(2, 9, 4, 1024, tokens, ElementType.BF16);
    int attempt = TaskContext.get().stageAttemptNumber();
    String result = "";
    for (MoeConfig config : List.of(plain, plain.withFp8Dispatch())) {
      try (MoeContext context = SparkRanks.open(config)) {
        DeviceStream stream = context.newStream();
        Round.run(context, Workload.random(config, 1, tokens, tokens - 3), false, stream);
        Round first = new Round(context, Workload.random(config, 2, 0, tokens), stream);
        Round second = new Round(context, Workload.random(config, 3, tokens, 1), stream);
        first.dispatch();
        if (die && attempt == 0 && context.rank() == 1) {
          Runtime.getRuntime().halt(1);
        }
        second.dispatch();
        first.finish(true);
        second.finish(false);
        result =
            "@rank %d attempt %d %s %s sent %d, pinned in the runtime %d"
                .formatted(
                    context.rank(),
                    attempt,
                    context.backend(),
                    context.paths(),
                    context.transportBytes(),
                    FaroMetrics.holdings().get("pinned.bytes"));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return result;
  }
}
