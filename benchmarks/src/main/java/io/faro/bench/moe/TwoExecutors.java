package io.faro.bench.moe;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.harness.Replies;
import io.faro.moe.Dispatched;
import io.faro.moe.MoeContext;
import io.faro.moe.spark.SparkRanks;
import io.faro.spark.compat.ScalaCollections;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * A Spark application that times rounds of dispatch and combine between two barrier tasks, by the
 * wall clock.
 */
public final class TwoExecutors {
  private static final int IPC_ROUNDS = 150;
  private static final int STAGED_ROUNDS = 10;
  private static final int WARM_UP_TURNS = 3;

  private TwoExecutors() {}

  public static void main(String[] args) throws IOException {
    try (JavaSparkContext spark =
        new JavaSparkContext(new SparkConf().setAppName("faro-bench-moe"))) {
      scala.reflect.ClassTag<String> text = scala.reflect.ClassTag$.MODULE$.apply(String.class);
      scala.Function1<scala.collection.Iterator<Integer>, scala.collection.Iterator<String>> task =
          (scala.Function1<scala.collection.Iterator<Integer>, scala.collection.Iterator<String>>
                  & Serializable)
              ignored -> ScalaCollections.iterator(List.of(rank()).iterator());
      String timing =
          spark
              .parallelize(List.of(0, 1), 2)
              .rdd()
              .barrier()
              .mapPartitions(task, false, text)
              .toJavaRDD()
              .collect()
              .get(0);
      Replies.send(new ObjectMapper().readTree(timing));
    }
  }

  private static String rank() {
    MoeCase shape = MoeCase.large(16_384);
    try (MoeContext context = SparkRanks.open(shape.config(2).withBatchesInFlight(1))) {
      Inputs inputs = new Inputs(context, shape);
      GpuClock clock = new GpuClock(context, inputs.stream);
      String path = context.paths().get(1 - context.rank());
      boolean staged = !path.equals("ipc");
      int rounds = staged ? STAGED_ROUNDS : IPC_ROUNDS;
      List<Double> rates = new ArrayList<>();
      List<Double> turns = new ArrayList<>();
      for (int turn = 0; turn < WARM_UP_TURNS + GpuClock.TURNS; turn++) {
        // Rank 1 waits in its next dispatch meanwhile, so rank 0 has the GPU to itself.
        rates.add(context.rank() != 0 ? 0 : staged ? clock.pcieRate() : clock.copyRate());
        // Rounds are timed from one dispatch's end to another's, since no rank gets there before
        // all have finished the round before.
        Dispatched batch = inputs.dispatch();
        long startNanos = System.nanoTime();
        for (int round = 0; round < rounds; round++) {
          inputs.combine(batch);
          batch = inputs.dispatch();
        }
        turns.add((System.nanoTime() - startNanos) / 1e3 / rounds);
        inputs.combine(batch);
        inputs.stream.synchronize();
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(context.rank() == 0 ? 50 : 0));
      }
      inputs.checkOutput();
      long sent =
          Stream.of(BarrierTaskContext.get().allGather(Long.toString(context.transportBytes())))
              .mapToLong(Long::parseLong)
              .sum();
      return new ObjectMapper()
          .writeValueAsString(
              new Timing(
                  "2 x " + shape.name(),
                  "both, wall clock",
                  "Faro by " + path,
                  Timing.median(turns.subList(WARM_UP_TURNS, turns.size())),
                  staged ? sent / turns.size() / (rounds + 1) : 4 * shape.fewestBytes(false),
                  staged ? "pinned PCIe copy" : Timing.DEVICE_COPY,
                  Timing.median(rates)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
